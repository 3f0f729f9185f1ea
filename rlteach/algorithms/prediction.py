"""Learning the state values of the target policy, while the behaviour policy acts.

With no `target=` the two are the same, every ratio is 1, and these are the on-policy methods.
"""

import math

import numpy as np

from rlteach.engine import Agent, Env, by_visits, with_defaults

Steps = list[tuple[int, float, float, bool]]


@with_defaults(behaviour="uniform", alpha=by_visits())
def mc_prediction(env: Env, agent: Agent, first_visit: bool = False) -> None:
    """Move V(s) toward the return that followed, times the ratios of all its actions."""
    V, Q = agent.V, agent.Q
    episode: Steps = []
    N, last_seen = np.zeros(env.n_states, np.int64), np.zeros(env.n_states)
    while env.has_episodes_left():
        episode.clear()
        s = env.reset()
        while env.running():
            a = agent.choose(Q, s)
            rho = agent.target.prob(Q, s, a) / agent.behaviour.prob(Q, s, a)
            s_next, r, _ = env.step(a)
            episode.append((s, r, rho, last_seen[s] < env.episode))
            last_seen[s], s = env.episode, s_next
        G, W = 0.0, 1.0
        while episode:
            s, r, rho, is_first = episode.pop()  # from the last step to the first
            G, W = r + env.gamma * G, rho * W
            if is_first or not first_visit:
                N[s] += 1
                V[s] += agent.nth_step_size(N[s]) * (W * G - V[s])


@with_defaults(behaviour="uniform")
def weighted_mc_prediction(env: Env, agent: Agent, first_visit: bool = False) -> None:
    """Move V(s) toward the return that followed, by that return's share of the weight so far."""
    V, Q = agent.V, agent.Q
    episode: Steps = []
    log_C, last_seen = np.full(env.n_states, -math.inf), np.zeros(env.n_states)
    while env.has_episodes_left():
        episode.clear()
        s = env.reset()
        while env.running():
            a = agent.choose(Q, s)
            rho = agent.target.prob(Q, s, a) / agent.behaviour.prob(Q, s, a)
            s_next, r, _ = env.step(a)
            episode.append((s, r, rho, last_seen[s] < env.episode))
            last_seen[s], s = env.episode, s_next
        G, log_W = 0.0, 0.0
        while episode:
            s, r, rho, is_first = episode.pop()  # from the last step to the first
            if rho == 0:
                break  # every earlier return has weight 0 too
            G, log_W = r + env.gamma * G, math.log(rho) + log_W
            if is_first or not first_visit:
                log_C[s] = add_logs(log_C[s], log_W)
                V[s] += math.exp(log_W - log_C[s]) * (G - V[s])


@with_defaults(behaviour="uniform")
def td_prediction(env: Env, agent: Agent, weight_error: bool = False) -> None:
    """Move V(s) toward the reward plus the next state's value, corrected by a single ratio."""
    V, Q = agent.V, agent.Q
    N = np.zeros(env.n_states, np.int64)
    while env.has_episodes_left():
        s = env.reset()
        while env.running():
            a = agent.choose(Q, s)
            rho = agent.target.prob(Q, s, a) / agent.behaviour.prob(Q, s, a)
            s_next, r, terminated = env.step(a)
            target = r if terminated else r + env.gamma * V[s_next]
            error = rho * (target - V[s]) if weight_error else rho * target - V[s]
            N[s] += 1
            V[s] += agent.nth_step_size(N[s]) * error
            s = s_next


def add_logs(x: float, y: float) -> float:
    """log(eˣ + eʸ), even where eˣ and eʸ are too large or too small for a float."""
    return max(x, y) + math.log1p(math.exp(-abs(x - y)))
