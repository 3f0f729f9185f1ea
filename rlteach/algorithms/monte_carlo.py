"""Monte Carlo control: estimate each action value by an average of the returns that followed it.

Nothing here bootstraps, so a truncated episode counts only the rewards seen before the cut.
"""

import math

import numpy as np

from rlteach.engine import Agent, Env, by_visits, with_defaults

Steps = list[tuple[int, int, float]]


@with_defaults(alpha=by_visits())
def mc_control(env: Env, agent: Agent, first_visit: bool = False) -> None:
    """After each episode, move each Q(s, a) toward the return that followed it."""
    Q, N = agent.Q, np.zeros(agent.Q.shape, np.int64)
    last_seen = np.zeros(Q.shape, np.int64)  # in which episode
    episode: Steps = []
    while env.has_episodes_left():
        episode.clear()
        s = env.reset()
        while env.running():
            a = agent.choose(Q, s)
            s_next, r, _ = env.step(a)
            episode.append((s, a, r))
            s = s_next
        for s, a, G in with_returns(episode, env.gamma):
            if first_visit and last_seen[s, a] == env.episode:
                continue
            last_seen[s, a] = env.episode
            N[s, a] += 1
            Q[s, a] += agent.nth_step_size(N[s, a]) * (G - Q[s, a])


@with_defaults(alpha=by_visits())
def mc_policy_iteration(env: Env, agent: Agent, batch: int = 100) -> None:
    """Keep to one policy for a batch of episodes, then estimate Q from that batch alone."""
    Q, N = agent.Q, np.zeros(agent.Q.shape, np.int64)
    episode: Steps = []
    samples: Steps = []
    while env.has_episodes_left():
        episode.clear()
        s = env.reset()
        while env.running():
            a = agent.choose(Q, s)
            s_next, r, _ = env.step(a)
            episode.append((s, a, r))
            s = s_next
        samples.extend(with_returns(episode, env.gamma))
        if env.episode % batch == 0 or not env.has_episodes_left():
            for s, a, _ in samples:
                N[s, a] = 0  # earlier returns came from earlier policies
            for s, a, G in samples:
                N[s, a] += 1
                Q[s, a] += agent.nth_step_size(N[s, a]) * (G - Q[s, a])
            samples.clear()


@with_defaults(alpha=by_visits(), epsilon=0)
def mc_exploring_starts(env: Env, agent: Agent) -> None:
    """Begin each episode with a random state and action, and act greedily from then on."""
    Q, N = agent.Q, np.zeros(agent.Q.shape, np.int64)
    episode: Steps = []
    while env.has_episodes_left():
        episode.clear()
        s = env.reset_anywhere()
        while env.running():
            a = agent.choose(Q, s) if episode else any_action(agent, s)
            s_next, r, _ = env.step(a)
            episode.append((s, a, r))
            s = s_next
        for s, a, G in with_returns(episode, env.gamma):
            N[s, a] += 1
            Q[s, a] += agent.nth_step_size(N[s, a]) * (G - Q[s, a])


def with_returns(episode: Steps, gamma: float) -> Steps:
    """Turn each (s, a, reward) into (s, a, return), in place, working back from the end."""
    G = 0.0
    for t in range(len(episode) - 1, -1, -1):
        s, a, r = episode[t]
        G = r + gamma * G
        episode[t] = s, a, G
    return episode


def any_action(agent: Agent, s: int) -> int:
    """A uniform draw from the actions that a value of −∞ does not rule out."""
    while True:
        a = int(agent.random() * agent.Q.shape[1])
        if agent.Q[s, a] != -math.inf:
            return a
