import numpy as np
import pytest

import rlteach as rl

CLIFF = rl.worlds.cliff()


def test_distance_ignores_states_that_are_never_occupied():
    q0 = np.where(CLIFF.reachable[:, None], rl.solve(CLIFF).Q, 1000)
    q0[36, 0] += 3
    runs = rl.train(rl.q_learning, CLIFF, q0=q0, alpha=1, episodes=1, checkpoints=[0, 1], runs=3)
    assert rl.distance(runs)[:, 0] == pytest.approx([3, 3, 3])


def test_distance_to_a_given_table():
    runs = rl.train(rl.q_learning, CLIFF, episodes=1, checkpoints=[0])
    assert rl.distance(runs, np.full(CLIFF.shape, -7)).tolist() == [[7]]


def test_distance_ignores_actions_ruled_out_and_the_states_behind_them():
    world = rl.MDP.from_outcomes(
        [[[(1, 0, 1, True)], [(1, 1, 0, False)]], [[(1, 1, -9, True)]] * 2]
    )
    q0 = [[0, -np.inf], [0, 0]]
    runs = rl.train(rl.q_learning, world, q0=q0, alpha=0.5, episodes=2, checkpoints=[0, 1, 2])
    assert rl.distance(runs).tolist() == [[1, 0.5, 0.25]]


def test_no_estimate_is_close_to_an_infinite_value():
    trap = rl.MDP.from_outcomes(
        [[[(1, 0, 1, True)], [(1, 1, 0, False)]], [[(1, 1, -1, False)]] * 2]
    )
    runs = rl.train(rl.q_learning, trap, episodes=9, max_steps=5, checkpoints=[9])
    assert rl.distance(runs).tolist() == [[np.inf]]


@pytest.mark.parametrize("measure", [rl.distance, rl.greedy_values_at])
def test_a_checkpoint_never_reached_is_nan(measure):
    world = rl.worlds.random_mdp()
    runs = rl.train(rl.q_learning, world, episodes=500, steps=200, checkpoints=[1, 500], runs=4)
    assert np.isnan(measure(runs)).tolist() == [[False, True]] * 4


def test_greedy_values_agree_with_evaluating_each_policy():
    world = rl.worlds.random_mdp(3, 2)
    runs = rl.train(rl.q_learning, world, steps=300, checkpoints=range(0, 301, 30), runs=3)
    one_by_one = [[rl.evaluate(world, rl.greedy(Q)).value for Q in run] for run in runs.Q_at]
    assert len(np.unique(one_by_one)) > 2
    np.testing.assert_allclose(rl.greedy_values_at(runs), one_by_one)


def test_bad_input_names_its_cause():
    with pytest.raises(ValueError, match="checkpoints="):
        rl.distance(rl.train(rl.q_learning, CLIFF, episodes=1))
    with pytest.raises(ValueError, match=r"shape \(48, 4\)"):
        rl.distance(rl.train(rl.q_learning, CLIFF, episodes=1, checkpoints=[1]), np.zeros(48))
    with pytest.raises(TypeError, match="result of rl.train"):
        rl.greedy_values_at(np.zeros(CLIFF.shape))
