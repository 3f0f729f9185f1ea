"""rlteach beside the alternatives, on the same work in the same run."""

import statistics
import time
from dataclasses import replace
from functools import partial

import gymnasium as gym
import numpy as np
from timing import median_seconds, random_map

import rlteach as rl

ALPHA, EPSILON, EPISODES = 0.5, 0.1, 500
CLIFF = rl.worlds.cliff()


def training() -> rl.Table:
    import jax_cliff

    def ours(runs: int, seed: int) -> int:
        options = {"alpha": ALPHA, "epsilon": EPSILON, "episodes": EPISODES, "seed": seed}
        return rl.train(rl.q_learning, CLIFF, runs=runs, **options).lengths.sum()

    def rate(count_steps: partial) -> float:
        began = time.perf_counter()
        return count_steps() / (time.perf_counter() - began)

    loop = statistics.median(rate(partial(gymnasium_loop, seed)) for seed in range(9))
    rows = []
    for runs in 100, 1000:
        theirs = partial(jax_cliff.steps, CLIFF, ALPHA, EPSILON, EPISODES)
        # Taking turns spreads the machine's changes of mood over both. The first turn compiles.
        turns = [[rate(partial(f, runs, seed)) for f in (ours, theirs)] for seed in range(22)]
        us, jax = np.median(turns[1:], axis=0)
        rows.append([runs, us / 1e6, jax / 1e6, loop / 1e6, us / jax, round(us / loop)])
    header = ["runs", "rlteach", "JAX", "Gymnasium loop", "× JAX", "× loop"]
    return rl.Table(header, rows, title="Q-learning on the cliff, million steps a second")


def gymnasium_loop(seed: int) -> int:
    env, rng = gym.make("CliffWalking-v1"), np.random.default_rng(seed)
    Q, steps = np.zeros((48, 4)), 0
    for _ in range(EPISODES):
        (s, _), done = env.reset(), False
        while not done:
            a = int(rng.integers(4) if rng.random() < EPSILON else np.argmax(Q[s]))
            s_next, r, done, _, _ = env.step(a)
            Q[s, a] += ALPHA * (r + (not done) * np.max(Q[s_next]) - Q[s, a])
            s, steps = s_next, steps + 1
    return steps


def planning() -> rl.Table:
    from bettermdptools.algorithms.planner import Planner

    lake = gym.make("FrozenLake-v1", desc=random_map(50, "H", 0.05))
    rows = []
    for name, env in ("Taxi", gym.make("Taxi-v4")), ("50 × 50 lake", lake):
        world, planner = rl.from_gymnasium(env, gamma=0.99), Planner(env.unwrapped.P)
        # A new world for each call, or `solve` would remember its answer.
        copies = [replace(world) for _ in range(12)]
        ours = median_seconds(lambda copies=copies: rl.solve(copies.pop()), 11)
        for method in planner.value_iteration, planner.value_iteration_vectorized:
            plan = partial(method, gamma=0.99, n_iters=5000, dtype=np.float64)
            theirs, gap = median_seconds(plan, 3), abs(plan()[0] - rl.solve(world).V).max()
            rows.append(
                [name, method.__name__, 1e3 * ours, 1e3 * theirs, theirs / ours, f"{gap:.0e}"]
            )
    header = ["world", "bettermdptools method", "rlteach", "theirs", "×", "largest gap in V"]
    return rl.Table(header, rows, 2, "Planning at γ = 0.99, milliseconds")
