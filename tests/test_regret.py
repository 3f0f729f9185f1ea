import gc
import weakref

import numpy as np
import pytest

import rlteach as rl

FORK = rl.MDP.from_outcomes([[[(1, 0, 1, True)], [(1, 0, 0.25, True)]]])
LOOP = rl.MDP.from_outcomes([[[(1, 0, 1, False)], [(1, 0, 0, False)]]], gamma=0.5)


def test_regret_adds_up_over_episodes():
    runs = rl.train(rl.q_learning, FORK, behaviour=[[0, 1]], episodes=3, runs=2)
    assert rl.regret(runs).tolist() == [[0.75, 1.5, 2.25]] * 2


@pytest.mark.parametrize("max_steps", [10_000, np.inf])
@pytest.mark.parametrize("gamma", [1, 0.9])
def test_the_best_policy_has_none(gamma, max_steps):
    cliff = rl.worlds.cliff(gamma)
    options = {"behaviour": rl.solve(cliff).policy, "max_steps": max_steps, "episodes": 2}
    assert rl.regret(rl.train(rl.q_learning, cliff, **options)) == pytest.approx(0)


def test_the_best_return_is_undiscounted_and_within_the_step_limit():
    runs = rl.train(rl.q_learning, LOOP, behaviour=[[0, 1]], episodes=2, max_steps=5)
    assert rl.regret(runs).tolist() == [[5, 10]]


@pytest.mark.parametrize(("steps", "second"), [(7, np.nan), (10, 10)])
def test_an_episode_that_the_run_could_not_finish_is_not_scored(steps, second):
    runs = rl.train(rl.q_learning, LOOP, behaviour=[[0, 1]], episodes=3, max_steps=5, steps=steps)
    assert rl.regret(runs)[0, :2] == pytest.approx([5, second], nan_ok=True)


def test_expected_regret_is_visits_times_gaps():
    world = rl.worlds.random_mdp(gamma=1)
    best, runs = rl.solve(world), rl.train(rl.q_learning, world, episodes=20, runs=2000)
    difference = rl.regret(runs)[:, -1] - (runs.visits * (best.V[:, None] - best.Q)).sum((1, 2))
    assert abs(difference.mean()) < 4 * difference.std() / np.sqrt(2000)


def test_regret_needs_runs():
    with pytest.raises(TypeError, match="result of rl.train"):
        rl.regret(FORK)


def test_regret_does_not_keep_a_world_alive():
    world = rl.worlds.cliff()
    rl.regret(rl.train(rl.sarsa, world, episodes=5, runs=2))
    reference = weakref.ref(world)
    del world
    gc.collect()
    assert reference() is None
