"""Chapter 05, SARSA: drawings."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

import rlteach as rl
from rlteach.display import plot


def draw_evaluation(axes: Sequence[Axes], results: Sequence[rl.Runs], exact: np.ndarray) -> None:
    errors, estimates = axes
    states = np.arange(1, len(exact) + 1)
    for runs, name in zip(results, ("Monte Carlo", "SARSA"), strict=True):
        colour = plot.colour(runs)
        error = np.sqrt(((runs.Q_at - exact) ** 2).mean(axis=(2, 3)))
        plot.curve(error, errors, x=runs.checkpoints, color=colour, label=name)
        _bundle(estimates, states, runs.Q[:20, :, 1], colour)
    errors.set(xlabel="episode", ylabel="root mean square error of Q", yscale="log")
    errors.set(xlim=(0, 100), ylim=(0.02, 2.5))
    _ticks(errors, [0.03, 0.1, 0.3, 1, 2])
    plot.legend(errors, "lower left")
    plot.exact(exact[:, 1], estimates, x=states, zorder=3)
    estimates.set(xlabel="state", ylabel="Q(state, right)", xticks=states, ylim=(-1.1, 2.1))
    plot.legend(estimates)


def path_shares(runs: rl.Runs) -> tuple[float, float]:
    """The share of final greedy paths that are shortest, and the share that never arrive."""
    routes, least = rl.greedy_paths(runs.world, runs.Q), round(-rl.solve(runs.world).value)
    shortest = sum(not route.cut_off and len(route.moves()) == least for route in routes)
    return shortest / len(routes), sum(route.cut_off for route in routes) / len(routes)


def progress(results: Sequence[rl.Runs]) -> rl.Table:
    header = ["", "moves", "episodes finished", "greedy path is shortest", "never arrives"]
    rows = [
        [
            plot.label(runs),
            runs.world.n_actions,
            rl.mean_text(runs.episodes - runs.cut.sum(axis=1), digits=1),
            *(f"{share:.0%}" for share in path_shares(runs)),
        ]
        for runs in results
    ]
    return rl.Table(header, rows, title=f"{len(results[0].Q):,} runs each; ± is a 95% interval.")


def draw_learning(axes: Sequence[Axes], runs: rl.Runs, soft: Any) -> None:
    ax, paths = axes
    lengths, colour = runs.lengths[:, : runs.episodes.min()], plot.colour(runs)
    plot.curve(lengths, ax, smooth=10, color=colour, label="SARSA")
    plot.exact(-soft.value, ax, label="exact: best ε-soft policy")
    ax.set(xlabel="episode", ylabel="steps in the episode", yscale="log")
    ax.set(xlim=(0, 500), ylim=(6, 8000))
    ax.set_title(f"last 100 episodes: {lengths[:, -100:].mean():.1f}; exact: {-soft.value:.1f}")
    _ticks(ax, [7, 15, 30, 100, 300, 1000])
    plot.legend(ax, "upper right")
    plot.grid(runs.world, paths)
    plot.paths(runs.world, runs.Q, paths, color=colour)


def draw_estimates(ax: Axes, results: Sequence[rl.Runs], exact: float) -> None:
    for runs, width in zip(results, (2, 3.5, 1.8), strict=True):  # the last two can coincide
        name = plot.label(runs).replace("_sarsa", " SARSA")
        ax.plot(runs.checkpoints, runs.Q_at[0, :, 0, 0], c=plot.colour(runs), lw=width, label=name)
    plot.exact(exact, ax)
    ax.set(xlabel="step", ylabel="Q", xlim=(0, 400), ylim=(0, 12.5))
    plot.legend(ax, "upper left", ncols=4)


def draw_convergence(axes: Sequence[Axes], runs: rl.Runs, exact: np.ndarray) -> None:
    errors, estimates = axes
    times, colour = runs.checkpoints, plot.colour(runs)
    error = abs(runs.Q_at - exact).max(axis=(2, 3))
    plot.curve(error, errors, x=times, color=colour, label="SARSA")
    errors.set(ylabel="largest |Q − Q*|", yscale="log", ylim=(0.02, 3))
    _ticks(errors, [0.03, 0.1, 0.3, 1, 3])
    _bundle(estimates, times, runs.Q_at[:8, :, 0, 0], colour)
    plot.exact(exact[0, 0], estimates, label="exact: Q*", zorder=3)
    estimates.set(ylabel="Q(first state, go on)", ylim=(-2, 3.7))
    for ax in axes:
        ax.set(xlabel="step", xscale="log", xlim=(1, times[-1]))
        ax.minorticks_off()
        plot.legend(ax, "lower left")


def _bundle(ax: Axes, x: np.ndarray, rows: np.ndarray, colour: str) -> None:
    """Many thin lines, drawn as one with gaps."""
    gapped = np.column_stack([rows, np.full(len(rows), np.nan)])
    ax.plot(np.tile([*x, np.nan], len(rows)), gapped.ravel(), color=colour, linewidth=0.9)


def _ticks(ax: Axes, values: list[float]) -> None:
    ax.set_yticks(values, [f"{value:,g}" for value in values])
    ax.minorticks_off()
