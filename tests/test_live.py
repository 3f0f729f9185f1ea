"""Live figures, `compare` and the shared plots."""

import gc
from dataclasses import replace

import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure

import rlteach as rl

CLIFF = rl.worlds.cliff()
SEESAW = rl.MDP.from_outcomes([[[(0.5, 1, 1, False)] * 2] * 4, [[(1, 0, -1, False)]] * 4])


def lines(ax, x):
    ax.plot([0, x], label=f"{x}")
    ax.fill_between([0, 1], 0, x / 2)
    ax.set(ylim=(0, 5), title=f"x = {x}")
    ax.legend(loc="upper left")


def bars(ax, x):
    ax.bar([f"a{x}", "b"], [x, 2])
    ax.text(0, 1, f"{x}")
    ax.set(ylim=(0, 5), xlabel="kind")


def colour_bar(ax, x):
    ax.figure.colorbar(ax.imshow([[0, x], [1, 2]], vmin=0, vmax=5))


def inverted(ax, x):
    ax.scatter([0, 1], [x, 1])
    ax.set_ylim(0, 5)
    ax.invert_yaxis()
    ax.figure.suptitle(f"{x}")


def branches(ax, x):
    ax.plot([1, 2], [x, 1])
    ax.set_ylim(0.5, 5)
    if x == 3:
        ax.set(yscale="log", ylabel="log", xticks=[1.5])


def moving_limits(ax, x):
    ax.plot([0, 1])
    ax.set_xlim(0, x)


@pytest.mark.parametrize("draw", [lines, bars, colour_bar, inverted, branches, moving_limits])
def test_a_frame_does_not_depend_on_the_frames_before(draw):
    figure = rl.live(x=rl.slider(1, 4, value=2))(draw)
    first = figure.picture
    for x in 4, 3, 1:
        figure.set(x=x)
        assert figure.error is None and figure.picture != first
    figure.set(x=2)
    assert figure.picture == first


def test_the_quick_redraw_paints_what_matplotlib_would():
    figure = rl.live(x=rl.slider(1, 4, value=2))(lines)
    for x in 3, 2:
        figure.set(x=x)
    canvas = figure.canvas.figure.canvas
    canvas.draw()
    difference = abs(np.asarray(canvas.buffer_rgba())[..., :3] - np.asarray(figure.picture, int))
    assert (difference.max(axis=-1) > 8).mean() < 0.002  # only where data touch the spines


def test_automatic_limits_hold_still_but_never_hide_data():
    figure = rl.live(x=rl.slider(1, 100, value=10))(lambda ax, x: ax.plot([0, x]))
    (ax,) = figure.canvas.axes
    limits = ax.get_ylim()
    figure.set(x=8)
    assert ax.get_ylim() == limits
    figure.set(x=100)
    assert ax.get_ylim()[1] >= 100


def test_an_error_is_shown_in_place_as_text_and_the_figure_recovers():
    @rl.live(x=(0, 2))
    def figure(ax, x=1):
        if x == 0:
            raise ValueError("<b>zero</b>")

    figure.controls["x"].value = 0
    assert isinstance(figure.error, ValueError)
    assert "ValueError: &lt;b&gt;zero" in figure.widget.children[-1].value
    figure.controls["x"].value = 2
    assert figure.error is None and "ValueError" not in figure.widget.children[-1].value


def test_an_error_in_the_first_frame_fails_the_cell():
    with pytest.raises(ZeroDivisionError):
        rl.live(x=(0, 2))(lambda ax, x=0: 1 / x)


def test_panels_take_their_widths_and_heights():
    figure = rl.live(panels="AB;AC", widths=[2, 1], heights=[3, 1])(lambda axes: None)
    a, b, c = (ax.get_position() for ax in figure.canvas.axes)
    assert (a.width / b.width, b.height / c.height) == pytest.approx((2, 3), rel=0.01)


def test_pin_new_seed_and_reset():
    @rl.live(x=(1, 3))
    def figure(ax, x=2, seed=0):
        ax.plot(x * np.random.default_rng(seed).random(5))

    first, pinned = figure.picture, figure.canvas.axes[0].lines[0].get_ydata()
    figure.pin()
    figure.new_seed()
    fresh, ghost = figure.canvas.axes[0].lines
    assert np.allclose(ghost.get_ydata(), pinned) and not np.allclose(fresh.get_ydata(), pinned)
    figure.set(x=3)
    figure.reset()
    assert figure.picture == first


def test_redrawing_leaks_no_figures_or_artists():
    figure = rl.compare([rl.sarsa], CLIFF, alpha=(0.1, 1), runs=3, episodes=20)

    def count():
        for alpha in 0.2, 0.3, 0.4, 0.5:
            figure.set(alpha=alpha)
        gc.collect()
        figures = sum(type(item) is Figure for item in gc.get_objects())
        return figures, len(figure.canvas.figure.findobj()), pyplot.get_fignums()

    assert count() == count()


def test_the_step_budget_bounds_the_work_and_is_reported():
    figure = rl.compare([rl.sarsa, rl.q_learning], CLIFF, epsilon=(0, 1), runs=10, budget=400_000)
    assert figure.notes == []
    figure.set(epsilon=1)
    assert figure.error is None and "step budget reached" in figure.notes[0]
    assert rl.train(rl.sarsa, CLIFF, epsilon=1, episodes=50).lengths.sum() > 40_000


def test_compare_draws_the_exact_lines_and_says_what_the_band_is():
    ax = rl.compare([rl.sarsa, rl.q_learning], CLIFF, runs=5, episodes=50).canvas.axes[0]
    dashed = [line.get_ydata()[0] for line in ax.lines if line.get_linestyle() == "--"]
    assert dashed == pytest.approx([-20.707677, -50.800048])
    assert "5 runs, band: 95% CI" in ax.get_legend().get_title().get_text()


def test_compare_takes_any_world_and_gives_each_option_to_those_that_have_it():
    figure = rl.compare([rl.sarsa, rl.sarsa_lambda], rl.worlds.random_mdp(), lam=(0, 1), runs=5)
    figure.set(lam=0)
    one_step, traces = figure.canvas.axes[0].lines[:2]
    assert np.array_equal(one_step.get_ydata(), traces.get_ydata())


@pytest.mark.parametrize(
    ("world", "reason"),
    [
        (rl.MDP.from_outcomes([[[(1, 0, 1, False)], [(1, 0, 0, True)]]]), "no best policy"),
        (rl.MDP.from_outcomes([[[(1, 0, -1, False)]]]), "every policy is worth −∞"),
        (SEESAW, "rewards that cancel"),
        (replace(SEESAW, layout=rl.grid("SG").layout), "rewards that cancel"),
    ],
    ids=["gains", "loses", "cancels", "cancels on a map"],
)
def test_compare_without_exact_values_draws_the_curves_and_says_why(world, reason):
    figure = rl.compare([rl.sarsa], world, runs=3, episodes=5, max_steps=9)
    (curve,) = figure.canvas.axes[0].lines
    assert np.isfinite(curve.get_ydata()).all()
    assert reason in repr(figure) and "legend" not in repr(figure)


def test_the_band_is_a_confidence_interval_not_a_spread():
    ax = rl.plot.curve([[0, 0], [2, 2], [0, 0], [2, 2]], Figure().subplots())
    half_width = np.ptp(ax.patches[0].get_xy()[:, 1]) / 2
    assert half_width == pytest.approx(3.182446 * np.std([0, 2, 0, 2], ddof=1) / 2)


def test_paths_and_arrows_agree_about_ties():
    world = rl.MDP.from_outcomes([[[(1, s, 0, True)] for s in range(3)]] * 3)

    def taken(row):
        return {route.states[-1] for route in rl.greedy_paths(world, np.tile(row, (50, 3, 1)))}

    rounded = [0.1 + 0.2, 0.3, 0.29]
    assert taken(rounded) == set(np.flatnonzero(rl.greedy(rounded))) == {0, 1}
    assert taken([np.nan, 1, 2]) == {2} and taken([np.nan] * 3) == {0, 1, 2}
