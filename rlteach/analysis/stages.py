"""The operator H, and the stages that lead from value iteration to Q-learning.

Unlike the learners, these read the world's table. Each starts from zeros and returns every
iterate, the initial one first.
"""

from typing import Any

import numpy as np

from rlteach import checks
from rlteach.engine.schedules import Schedule, as_schedule
from rlteach.mdp import MDP, require_world


def bellman(world: MDP, Q: Any) -> np.ndarray:
    """(HQ)(s, a) = r(s, a) + γ E[max Q(S′, ·)], for one table or a stack of them."""
    require_world(world)
    return world.backup(checks.table("Q", Q, world.shape, stacked=True).max(axis=-1))


def value_iteration(world: MDP, sweeps: int) -> np.ndarray:
    """(sweeps + 1, S): replace each value by that of the best action, looking one step ahead."""
    V = _history(world, sweeps)[0, ..., 0].copy()
    for n in range(len(V) - 1):
        V[n + 1] = world.backup(V[n]).max(axis=-1)
    return V


def q_iteration(world: MDP, sweeps: int, alpha: float | Schedule = 1.0) -> np.ndarray:
    """(sweeps + 1, S, A): move the whole table a share α of the way to HQ."""
    Q = _history(world, sweeps)[0]
    for n, step in enumerate(_step_sizes(alpha, len(Q) - 1)):
        Q[n + 1] = Q[n] + step * (world.backup(Q[n].max(axis=-1)) - Q[n])
    return Q


def sampled_q_iteration(
    world: MDP, sweeps: int, alpha: float | Schedule = 0.1, runs: int = 1, seed: int = 0
) -> np.ndarray:
    """(runs, sweeps + 1, S, A): as `q_iteration`, with one drawn outcome for each expectation."""
    Q = _history(world, sweeps, runs)
    runs, sweeps = len(Q), Q.shape[1] - 1
    drawn = _draw_outcomes(world, sweeps, runs, seed)
    discount = world.gamma * ~world.terminated
    run = np.arange(runs)[:, None, None]
    for n, (step, k) in enumerate(zip(_step_sizes(alpha, sweeps), drawn, strict=True)):
        target = world.reward[k] + discount[k] * Q[:, n].max(axis=-1)[run, world.next_state[k]]
        Q[:, n + 1] = Q[:, n] + step * (target - Q[:, n])
    return Q


def _history(world: MDP, sweeps: int, runs: int = 1) -> np.ndarray:
    require_world(world)
    runs, sweeps = checks.whole("runs", runs), checks.whole("sweeps", sweeps, 0)
    pairs = world.n_states * world.n_actions
    checks.fits_in_memory("keeping every sweep", 32 * runs * (sweeps + 1) * pairs)
    return np.zeros((runs, sweeps + 1, *world.shape))


def _step_sizes(alpha: float | Schedule, sweeps: int) -> list[float]:
    return list(map(as_schedule("alpha", alpha).at, range(1, sweeps + 1)))


def _draw_outcomes(world: MDP, sweeps: int, runs: int, seed: int) -> np.ndarray:
    """(sweeps, runs, S, A): for each pair, the index of one of its outcomes."""
    rng = np.random.default_rng(checks.whole("seed", seed, 0))
    pairs = np.arange(world.n_states * world.n_actions)
    first, after = np.searchsorted(world.pair, [pairs, pairs + 1])
    # Each pair's probabilities sum to 1, so its outcomes divide up the interval [pair, pair + 1).
    points = pairs + rng.random((runs, sweeps, len(pairs)))
    drawn = np.searchsorted(world.prob.cumsum(), points, side="right").clip(first, after - 1)
    return drawn.swapaxes(0, 1).reshape(sweeps, runs, *world.shape)
