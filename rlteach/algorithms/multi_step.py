"""SARSA with targets that look further than one step ahead: the forward views."""

from rlteach.engine import Agent, Env


def n_step_sarsa(env: Env, agent: Agent, n: int = 4) -> None:
    """Move Q(s, a) toward the next n rewards plus the value of the pair that follows them."""
    Q = agent.Q
    waiting: list[tuple[int, int, float]] = []  # the steps not yet updated, oldest first
    rewards: list[float] = []
    while env.has_episodes_left():
        waiting.clear()
        rewards.clear()
        s = env.reset()
        a = agent.choose(Q, s)
        while env.running():
            s_next, r, terminated = env.step(a)
            a_next = agent.choose(Q, s_next)
            q_next = 0.0 if terminated else Q[s_next, a_next]
            waiting.append((s, a, agent.step_size(s, a)))
            rewards.append(r)
            if len(rewards) == n:
                G = n_step_return(rewards, q_next, env.gamma)  # R₁ + γ R₂ + … + γⁿ q_next
                s, a, alpha = waiting.pop(0)
                Q[s, a] += alpha * (G - Q[s, a])
                rewards.pop(0)
            s, a = s_next, a_next
        # The episode is over, so the last steps make do with fewer than n rewards.
        for t, G in enumerate(to_returns(rewards, q_next, env.gamma)):
            s, a, alpha = waiting[t]
            Q[s, a] += alpha * (G - Q[s, a])


def forward_sarsa_lambda(env: Env, agent: Agent, lam: float = 0.9, summed: bool = False) -> None:
    """After each episode, move Q(s, a) toward the λ-return of each of its steps in turn."""
    Q = agent.Q
    steps: list[tuple[int, int, float, float]] = []
    rewards: list[float] = []
    q_next: list[float] = []
    while env.has_episodes_left():
        steps.clear()
        rewards.clear()
        q_next.clear()
        s = env.reset()
        a = agent.choose(Q, s)
        while env.running():
            s_next, r, terminated = env.step(a)
            a_next = agent.choose(Q, s_next)
            steps.append((s, a, agent.step_size(s, a), Q[s, a]))
            rewards.append(r)
            q_next.append(0.0 if terminated else Q[s_next, a_next])
            s, a = s_next, a_next
        for t, G in enumerate(to_lambda_returns(rewards, q_next, env.gamma, lam)):
            s, a, alpha, q_old = steps[t]
            Q[s, a] += alpha * (G - (q_old if summed else Q[s, a]))


def n_step_return(rewards: list[float], rest: float, gamma: float) -> float:
    """The discounted sum of the rewards, if what follows the last of them is worth `rest`."""
    G = rest
    for t in range(len(rewards) - 1, -1, -1):
        G = rewards[t] + gamma * G
    return G


def to_returns(rewards: list[float], rest: float, gamma: float) -> list[float]:
    """Turn each reward into the `n_step_return` from there on, in place and in one pass."""
    G = rest
    for t in range(len(rewards) - 1, -1, -1):
        rewards[t] = G = rewards[t] + gamma * G
    return rewards


def to_lambda_returns(
    rewards: list[float], q_next: list[float], gamma: float, lam: float
) -> list[float]:
    """Turn each reward into its step's λ-return, in place, given the next pair's value."""
    G = q_next[-1]
    for t in range(len(rewards) - 1, -1, -1):
        rewards[t] = G = rewards[t] + gamma * ((1 - lam) * q_next[t] + lam * G)
    return rewards
