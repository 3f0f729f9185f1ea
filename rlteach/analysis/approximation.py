"""Stochastic approximation, x ← (1 − α)x + α(Hx + w), and the boxes of its convergence proof."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from rlteach import checks

Operator = Callable[[np.ndarray], np.ndarray]


def approximate(H: Operator, start: Any, alpha: Any, noise: Any = 0) -> np.ndarray:
    """(runs, steps + 1, d): every iterate of x ← (1 − α)x + α(Hx + w), from `start`.

    H      maps a (runs, d) array to another, row by row
    alpha  (steps,), or (steps, d) for each coordinate to have its own; 0 leaves it alone
    noise  w, of shape (runs, steps, d) or one that broadcasts to it
    """
    x, alpha, noise = _time_first(H, start, alpha, noise)
    with np.errstate(over="ignore", invalid="ignore"):  # diverging is a result, not an accident
        for t in range(len(alpha)):
            x[t + 1] = x[t] + alpha[t] * (H(x[t]) + noise[t] - x[t])
    return x.swapaxes(0, 1)


def _time_first(H: Operator, start: Any, alpha: Any, noise: Any) -> tuple[np.ndarray, ...]:
    """Room for the iterates, the step sizes and the noise, each as (time, runs, d)."""
    start = np.atleast_1d(checks.array("start", start))
    alpha, noise = checks.array("alpha", alpha), checks.array("noise", noise)
    d = len(start)
    if start.ndim != 1 or not (np.isfinite(start).all() and np.isfinite(noise).all()):
        raise ValueError("start must be a vector of finite numbers, and noise must be finite")
    if alpha.ndim == 0 or alpha.shape[1:] not in ((), (1,), (d,)) or not len(alpha):
        raise ValueError(f"alpha must have shape (steps,) or (steps, {d}), not {alpha.shape}")
    if not ((alpha >= 0) & (alpha <= 1)).all():
        raise ValueError("every step size in alpha must be between 0 and 1")
    steps, runs = len(alpha), len(noise) if noise.ndim == 3 else 1
    checks.fits_in_memory("keeping every iterate", 24 * runs * steps * d)
    try:
        noise = np.broadcast_to(noise, (runs, steps, d))
    except ValueError:
        raise ValueError(f"noise must fit shape (runs, {steps}, {d}), not {noise.shape}") from None
    x = np.tile(start, (steps + 1, runs, 1))
    if not callable(H) or np.shape(H(x[0].copy())) != (runs, d):
        raise ValueError(f"H must be a function from arrays of shape {(runs, d)} to the same shape")
    alpha = np.broadcast_to(alpha.reshape(steps, 1, -1), (steps, runs, d))
    return x, np.ascontiguousarray(alpha), np.ascontiguousarray(noise.swapaxes(0, 1))


class Boxes(NamedTuple):
    D: np.ndarray  # (boxes,): half the width of each
    t: np.ndarray  # (runs, boxes): counted from 1; NaN where the run ends outside the box


def boxes(distances: Any, first: float, ratio: float, count: int = 20) -> Boxes:
    """The sizes Dₖ = first · ratioᵏ, and the times tₖ from which each run stays within them.

    `distances` is (runs, times). A longer run might leave a box again, so tₖ is a lower bound.
    """
    distances = checks.array("distances", distances)
    if distances.ndim != 2 or not distances.size:
        raise ValueError(f"distances must have shape (runs, times), not {distances.shape}")
    if checks.number("first", first) <= 0 or not 0 < checks.number("ratio", ratio) < 1:
        raise ValueError("boxes need first > 0 and 0 < ratio < 1")
    D = first * ratio ** np.arange(checks.whole("count", count, 1, 10_000), dtype=float)
    # Backwards in time the worst distance still to come only rises, so it can be searched.
    worst = np.maximum.accumulate(distances[:, ::-1], axis=1)
    inside = np.array([np.searchsorted(run, D, side="right") for run in worst])
    return Boxes(D, np.where(inside, distances.shape[1] + 1 - inside, np.nan))
