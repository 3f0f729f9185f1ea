"""SARSA with eligibility traces: the backward views."""

import numpy as np

from rlteach.engine import Agent, Env


def sarsa_lambda(env: Env, agent: Agent, lam: float = 0.9, replacing: bool = False) -> None:
    """Share each step's error among the pairs that led up to it, the recent ones most."""
    Q, E = agent.Q, agent.traces
    while env.has_episodes_left():
        E.clear()
        s = env.reset()
        a = agent.choose(Q, s)
        while env.running():
            s_next, r, terminated = env.step(a)
            a_next = agent.choose(Q, s_next)
            target = r if terminated else r + env.gamma * Q[s_next, a_next]
            delta = target - Q[s, a]
            E[s, a] = 1.0 if replacing else E[s, a] + 1
            E.alpha[s, a] = agent.step_size(s, a)
            E.learn(Q, delta)  # Q += α δ E, for every pair
            E.decay(env.gamma * lam)  # E *= γ λ
            s, a = s_next, a_next


def offline_sarsa_lambda(env: Env, agent: Agent, lam: float = 0.9) -> None:
    """SARSA(λ) with Q frozen during each episode, and its increments added at the end."""
    Q, E = agent.Q, agent.traces
    increments, visited = np.zeros(Q.shape), []
    while env.has_episodes_left():
        E.clear()
        s = env.reset()
        a = agent.choose(Q, s)
        while env.running():
            s_next, r, terminated = env.step(a)
            a_next = agent.choose(Q, s_next)
            target = r if terminated else r + env.gamma * Q[s_next, a_next]
            delta = target - Q[s, a]
            E[s, a] += 1
            E.alpha[s, a] = agent.step_size(s, a)
            E.learn(increments, delta)
            E.decay(env.gamma * lam)  # E *= γ λ
            visited.append((s, a))
            s, a = s_next, a_next
        for s, a in visited:  # Q += increments, where there are any
            Q[s, a] += increments[s, a]
            increments[s, a] = 0.0  # so that a pair visited twice gets its sum once
        visited.clear()


def true_online_sarsa_lambda(env: Env, agent: Agent, lam: float = 0.9) -> None:
    """Keep Q as if every step so far had been moved toward its λ-return as now known."""
    Q, E = agent.Q, agent.traces
    while env.has_episodes_left():
        E.clear()
        s = env.reset()
        a = agent.choose(Q, s)
        guess = Q[s, a]  # what the earlier steps' returns take this pair to be worth
        while env.running():
            s_next, r, terminated = env.step(a)
            a_next = agent.choose(Q, s_next)
            q_next = 0.0 if terminated else Q[s_next, a_next]
            target, alpha = r + env.gamma * q_next, agent.step_size(s, a)
            E.add_to(Q, target - guess)  # Q += (target − guess) E, for every pair
            Q[s, a] += alpha * (target - Q[s, a])
            E[s, a] += alpha * (1 - E[s, a])
            E.decay(env.gamma * lam)  # E *= γ λ
            s, a, guess = s_next, a_next, q_next
