"""Where runs write what happens."""

from typing import NamedTuple, Self

import numpy as np


class Arrays(NamedTuple):
    """The first axis of each is the run."""

    Q: np.ndarray
    V: np.ndarray
    visits: np.ndarray
    Q_at: np.ndarray
    V_at: np.ndarray
    episodes: np.ndarray
    progress: np.ndarray


class Log(NamedTuple):
    """A row for each run, and a column for each episode."""

    returns: np.ndarray
    lengths: np.ndarray
    cut: np.ndarray

    @classmethod
    def empty(cls, *shape: int) -> Self:
        return cls(np.zeros(shape), np.zeros(shape, np.int64), np.zeros(shape, bool))


class Record:
    def __init__(self, arrays: Arrays, log: Log, checkpoints: np.ndarray) -> None:
        self.Q, self.V, self.visits, self.Q_at, self.V_at, self.episodes, self.progress = arrays
        self.returns, self.lengths, self.cut = log
        self.checkpoints = np.append(checkpoints, np.iinfo(np.int64).max)
        self.run = self.row = self.kept = 0

    def begin(self, run: int) -> None:
        self.run, self.kept = run, 0
        self.row = run % len(self.returns)  # the episodes may go to scratch arrays with fewer rows

    def episode(self, index: int, total: float, length: int, cut: bool) -> None:
        self.returns[self.row, index] = total
        self.lengths[self.row, index] = length
        self.cut[self.row, index] = cut

    def next_checkpoint(self) -> int:
        return int(self.checkpoints[self.kept])

    def keep_tables(self, time: int) -> None:
        """Copy Q and V into every checkpoint that has come due."""
        while self.checkpoints[self.kept] <= time:
            # Slice assignment would add seconds of compilation, for the sake of its error message.
            for s in range(self.Q.shape[1]):
                self.V_at[self.run, self.kept, s] = self.V[self.run, s]
                for a in range(self.Q.shape[2]):
                    self.Q_at[self.run, self.kept, s, a] = self.Q[self.run, s, a]
            self.kept += 1
