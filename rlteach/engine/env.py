"""The world as an algorithm sees it: episodes to start and steps to take, but no table."""

from typing import NamedTuple

import numpy as np

from rlteach.engine.dynamics import Dynamics
from rlteach.engine.random import Random
from rlteach.engine.record import Record

STEPS_BETWEEN_PAUSES = 512


class Limits(NamedTuple):
    episodes: int
    steps: int  # in a whole run
    max_steps: int  # in one episode
    checkpoints_count_steps: bool


class Stopped(Exception):
    """Ends a run that is no longer wanted."""


class Env:
    """An episode ends in one of two ways.

    It *terminates* when the world says so: nothing follows, and `step` returns `terminated=True`.
    It is *truncated* when we stop watching: `running()` turns false, but the state reached still
    has a future, and a value to bootstrap from.
    """

    def __init__(
        self,
        dynamics: Dynamics,
        gamma: float,
        limits: Limits,
        rng: Random,
        record: Record,
        stop: np.ndarray,
    ) -> None:
        self.gamma = gamma
        self.n_states, self.n_actions = record.Q.shape[1:]
        self.episode = 0  # counts from 1 once the first has begun
        self.steps = 0  # in this run
        self.state = 0
        self.visits = record.visits[0]
        self._dynamics, self._rng, self._record, self._stop = dynamics, rng, record, stop
        self._episodes, self._steps, self._max_steps, self._checkpoints_count_steps = limits
        self._running = False
        self._return = 0.0
        self._began = self._deadline = self._next_pause = 0

    def has_episodes_left(self) -> bool:
        return self.episode < self._episodes and self.steps < self._steps

    def running(self) -> bool:
        """Whether the episode is neither terminated nor truncated."""
        return self._running

    def reset(self) -> int:
        """Begin an episode, and return its first state."""
        self._begin_episode()
        self.state = self._first_state()
        return self.state

    def reset_anywhere(self) -> int:
        """Begin an episode in a state drawn uniformly from those that can be occupied."""
        self._begin_episode()
        states = self._dynamics.occupied
        self.state = int(states[int(self._rng.uniform() * len(states))])
        return self.state

    def step(self, a: int) -> tuple[int, float, bool]:
        """Take action a. Return the next state, the reward, and whether that terminated."""
        if self.steps == self._next_pause:
            self._pause()
        if not self._running:
            raise RuntimeError(
                "env.step() needs a running episode: call env.reset() first, and loop with "
                "`while env.running():`, which also stops when the episode is truncated"
            )
        if not 0 <= a < self.n_actions:
            raise IndexError("env.step(a) needs an action from 0 to env.n_actions - 1")
        self.visits[self.state, a] += 1
        self.state, r, terminated = self._transition(a)
        self.steps += 1
        self._return += r
        if terminated or self.steps == self._deadline:
            self._end_episode(not terminated)
        return self.state, r, terminated

    def _first_state(self) -> int:
        dynamics = self._dynamics
        return int(dynamics.next_state[dynamics.draw(dynamics.start_row, self._rng)])

    def _transition(self, a: int) -> tuple[int, float, bool]:
        dynamics, pair = self._dynamics, self.state * self.n_actions + int(a)
        k = pair if dynamics.is_deterministic else dynamics.draw(pair, self._rng)
        return int(dynamics.next_state[k]), float(dynamics.reward[k]), bool(dynamics.terminated[k])

    def _begin_run(self, run: int) -> None:
        self._rng.begin(run)
        self._record.begin(run)
        self.visits = self._record.visits[run]
        self.episode = self.steps = self._next_pause = 0

    def _end_run(self) -> None:
        if self._running:
            self._end_episode(True)
        record = self._record
        record.keep_tables(self.steps if self._checkpoints_count_steps else self.episode)
        record.episodes[record.run], record.progress[record.run] = self.episode, 1.0

    def _begin_episode(self) -> None:
        if self._running:
            self._end_episode(True)
        if not self.has_episodes_left():
            raise RuntimeError("no episodes are left: loop with `while env.has_episodes_left():`")
        if not self._checkpoints_count_steps:
            self._record.keep_tables(self.episode)
        self.episode += 1
        self._running, self._return, self._began = True, 0.0, self.steps
        self._deadline = min(self.steps + self._max_steps, self._steps)

    def _end_episode(self, cut: bool) -> None:
        self._running = False
        self._record.episode(self.episode - 1, self._return, self.steps - self._began, cut)

    def _pause(self) -> None:
        """Everything that is too slow, or too rare, to check at every step."""
        if self._stop[0]:
            raise Stopped
        record = self._record
        record.progress[record.run] = max(self.episode / self._episodes, self.steps / self._steps)
        self._next_pause = self.steps + STEPS_BETWEEN_PAUSES
        if self._checkpoints_count_steps:
            record.keep_tables(self.steps)
            self._next_pause = min(self._next_pause, record.next_checkpoint())
        self._heartbeat()

    def _heartbeat(self) -> None:
        """An interpreted run replaces this, to show its progress from the main thread."""
