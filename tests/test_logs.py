"""`Episodes.from_table`."""

import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rlteach as rl

TABLE = {
    "episode": ["ann", 7, "ann"],
    "state": [0, 0, 1],
    "action": [0, 1, 0],
    "reward": [1, 5, 2],
    "prob": [0.5, 0.5, 0.25],
}


def read_csv(text, **options):
    frame = pytest.importorskip("pandas").read_csv(io.StringIO(text), **options)
    return rl.Episodes.from_table(frame)


def test_interleaved_episodes_with_any_labels_and_untidy_names():
    log = rl.Episodes.from_table({f" {name.upper()} ": cells for name, cells in TABLE.items()})
    assert log.labels == ["ann", 7]
    assert log.returns().tolist() == [3, 5] and log.returns(0.5).tolist() == [2, 5]
    assert log.weights([[0.75, 0.25], [1, 0]]) == pytest.approx([6, 0.5])


@given(st.lists(st.sampled_from([1, "01", "b", (2, 3), 2.5]), min_size=1))
def test_each_episode_keeps_its_rows_in_order(labels):
    n = len(labels)
    steps = {"state": [0] * n, "action": [0] * n, "reward": range(n), "prob": [1] * n}
    log = rl.Episodes.from_table({"episode": labels, **steps})
    for label, rewards in zip(log.labels, np.split(log.reward, log.first[1:]), strict=True):
        assert rewards.tolist() == [row for row in range(n) if labels[row] == label]


@pytest.mark.parametrize("pair", [("Zoë", " Zoë "), ("Zoë", "Zoe\u0308"), (1, "1"), (1.0, "1")])
def test_labels_that_look_alike_are_one_episode(pair):
    log = rl.Episodes.from_table(TABLE | {"episode": [pair[0], 7, pair[1]]})
    assert log.returns().tolist() == [3, 5]


def test_a_log_gives_the_estimate_of_the_episodes_it_records():
    world, target = rl.worlds.corridor(3), [[0.8, 0.2]] * 3
    log = rl.sample_episodes(world, "uniform", 200)
    columns = {name: getattr(log, name) for name in ("state", "action", "reward", "prob")}
    columns["episode"] = np.arange(200).repeat(3)
    by_time = np.argsort(log.time, kind="stable")
    copy = rl.Episodes.from_table({name: cells[by_time] for name, cells in columns.items()})
    assert rl.off_policy_value(copy, target).interval == rl.off_policy_value(log, target).interval


@pytest.mark.parametrize(
    "column, cell, cause",
    [
        ("episode", None, "empty"),
        ("episode", float("nan"), "empty"),
        ("episode", [1], "not a label"),
        ("reward", " ", "empty"),
        ("reward", "lots", "'lots' is not a finite number"),
        ("reward", np.inf, "not a finite number"),
        ("state", -1, "whole number"),
        ("action", 0.5, "whole number"),
        ("prob", 0, "above 0"),
        ("prob", 50, "at most 1"),
    ],
)
def test_a_bad_cell_is_named_by_row_and_column(column, cell, cause):
    with pytest.raises(ValueError, match=f"row 2, column '{column}': .*{cause}"):
        rl.Episodes.from_table(TABLE | {column: [*TABLE[column][:2], cell]})


@pytest.mark.parametrize(
    "table, words",
    [
        ({name: TABLE[name] for name in list(TABLE)[:-1]}, "no column 'prob'"),
        (TABLE | {"Prob": [1, 1, 1]}, "more than one column 'prob'"),
        (TABLE | {"reward": [1]}, "'reward' has 1 rows"),
        (TABLE | {"prob": 0.5}, "must be a list"),
        (dict.fromkeys(TABLE, ()), "no rows"),
        (TABLE | {"terminated": [True] * 3}, "row 0, column 'terminated'"),
        ("log.csv", "read_csv"),
    ],
)
def test_a_bad_table(table, words):
    with pytest.raises((TypeError, ValueError), match=words):
        rl.Episodes.from_table(table)


@pytest.mark.parametrize("options", [{}, {"dtype_backend": "numpy_nullable"}, {"dtype": str}])
def test_a_data_frame(options):
    head = "Episode, State, action,reward,prob,terminated\na,0,0,1,0.5,True\n"
    assert read_csv(head + "b,0,1,2,0.5,False", **options).cut.tolist() == [False, True]
    for row, words in [
        ("b,0,1,,0.5,True", "'reward': the cell is empty"),
        (",0,1,2,0.5,True", "'episode': the cell is empty"),
        ("b,0,up,2,0.5,True", "'action': 'up' is not"),
    ]:
        with pytest.raises(ValueError, match=f"row 1, column {words}"):
            read_csv(head + row, **options)


def test_files_as_spreadsheets_save_them():
    head = "episode,state,action,reward,prob"
    assert read_csv(f"{head}\n1,0,0,1,0.5\n,,,,\n1,1,0,2,0.5\n,,,,").returns().tolist() == [3]
    for text, options, words in [
        (f"{head}\n,,,,\n1,0,0,1,50", {}, "row 1, column 'prob'"),
        (f"{head},prob\n1,0,0,1,0.5,0.2", {}, "more than one column 'prob'"),
        (f"{head}\n1,0,0,1,0.5".replace(",", ";"), {}, "separator"),
        (f"{head}\n1,0,0,1,0.5", {"index_col": "episode"}, "reset_index"),
    ]:
        with pytest.raises(ValueError, match=words):
            read_csv(text, **options)


def test_rows_are_counted_when_the_index_repeats():
    pandas = pytest.importorskip("pandas")
    parts = [pandas.DataFrame(TABLE), pandas.DataFrame(TABLE | {"prob": [2, 1, 1]})]
    with pytest.raises(ValueError, match="row 3, column 'prob'"):
        rl.Episodes.from_table(pandas.concat(parts))


def test_labels_stay_text():
    log = rl.Episodes.from_table(TABLE | {"episode": ["<b>x</b>"] * 3})
    assert "&lt;b&gt;x" in log._repr_html_() and "<b>" not in log._repr_html_()


def test_a_target_too_small_for_the_log():
    with pytest.raises(ValueError, match=r"needs shape \(2, 2\)"):
        rl.off_policy_value(rl.Episodes.from_table(TABLE), [[0.5, 0.5]])


def test_logged_probabilities_can_prove_that_an_action_had_no_chance():
    with pytest.raises(ValueError, match="action 2 in state 0"):
        rl.off_policy_value(rl.Episodes.from_table(TABLE), [[0.5, 0, 0.5], [1, 0, 0]])
    forced = rl.Episodes.from_table(TABLE | {"prob": [0.5, 0.5, 1]})
    with pytest.raises(ValueError, match="action 1 in state 1"):
        rl.off_policy_value(forced, [[1, 0], [0, 1]])
    assert rl.off_policy_value(forced, [[0, 1], [0, 1]]).value == 5  # it never reaches state 1


def test_whole_number_labels_are_numbered_in_order_of_appearance():
    log = rl.Episodes.from_table(TABLE | {"episode": np.array([9, 2, 9])})
    assert log.labels == [9, 2] and log.returns().tolist() == [3, 5]


def test_columns_may_be_dicts_keyed_by_row():
    columns = {name: dict(enumerate(cells)) for name, cells in TABLE.items()}
    columns["reward"] = dict(reversed(columns["reward"].items()))
    assert rl.Episodes.from_table(columns).returns(0.5).tolist() == [2, 5]
