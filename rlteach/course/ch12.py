"""Chapter 12, your own world: drawings."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

import rlteach as rl
from rlteach.display import plot
from rlteach.exact import Values


def draw_exact_and_learned(axes: Sequence[Axes], best: Values, runs: rl.Runs) -> None:
    """The optimal policy, and the share of runs that prefer each action beside it."""
    world = best.world
    scale = best.V[world.reachable].min(), best.V[world.reachable].max()
    learned = np.median(runs.greedy_values())
    for ax, V, policy, title in (
        (axes[0], best.V, rl.greedy(best.Q), f"exact: the optimal policy earns {best.value:.1f}"),
        (
            axes[1],
            runs.V.mean(axis=0),
            rl.greedy(runs.Q).mean(axis=0),
            f"{plot.label(runs)}: the median run's policy earns {learned:.1f}",
        ),
    ):
        plot.grid(world, ax, values=V, policy=policy, limits=scale)
        ax.set_title(title.replace(" -", " −"))
