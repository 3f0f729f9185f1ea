"""Policy iteration that is safe without discounting.

It starts from a policy that is sure to end or to rest in a loop that pays nothing, and changes an
action only for a strictly better one. So a tie never trades moving on for standing still, and an
endless loop can be entered only if it gains reward without bound.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from rlteach.chains import TooSlowToEnd, steps_to, total_reward

SWEEPS_PER_EVALUATION = 100  # which cost about the same


@dataclass
class Problem:
    """The action comes first, because NumPy is slow to take a maximum along a short last axis."""

    P: sparse.csr_array  # (A * S, S), without the terminating outcomes
    r: np.ndarray  # (A, S)
    ends: np.ndarray  # (A, S): whether the action can terminate
    gamma: float

    def solve(self) -> tuple[np.ndarray, np.ndarray]:
        """The best action in each state, and its value."""
        if self.gamma == 1:
            return self.iterate(self.safe_choice())
        # With discounting any start is safe. If sweeps reach a fixed point, that is the answer.
        V = np.zeros(self.r.shape[1])
        for sweep in range(1, SWEEPS_PER_EVALUATION):
            Q = self.backup(V)
            V, before = Q.max(axis=0), V
            if V.tobytes() == before.tobytes():
                return Q.argmax(axis=0), V
            if sweep % 10 == 0 and np.ptp(V - before) < 1e-3 * abs(V[0] - before[0]):
                break  # all values now move together, so the choices have settled
        return self.iterate(Q.argmax(axis=0))

    def iterate(self, choice: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        V, margin = self.evaluate(choice), 1e-13
        while ((better := self.improve(choice, V, margin)) != choice).any():
            try:
                V_better = self.evaluate(better)
            except TooSlowToEnd:
                V_better = np.full_like(V, -np.inf)
            if np.isposinf(V_better).any():
                raise ValueError(
                    f"with gamma = 1 there is no best policy: from state {V_better.argmax()} an "
                    "endless loop gains reward without bound; use gamma < 1"
                )
            finite = np.isfinite(V)
            gain = V_better[finite] - V[finite]
            if gain.sum() > 0 and gain.min() >= -1e-9 * abs(V[finite]).max():
                choice, V = better, V_better
            else:  # rounding passed for an improvement
                margin *= 10
                if margin > 1e-5:
                    raise TooSlowToEnd
        return choice, V

    def evaluate(self, choice: np.ndarray) -> np.ndarray:
        pairs = choice * len(choice) + np.arange(len(choice))
        return total_reward(self.P[pairs], self.r.take(pairs), self.ends.take(pairs), self.gamma)

    def improve(self, choice: np.ndarray, V: np.ndarray, margin: float) -> np.ndarray:
        """Look several steps ahead, since a sweep costs far less than an evaluation."""
        S = len(V)
        pairs, scale = choice * S + np.arange(S), np.where(np.isfinite(V), abs(V), 0)
        noise = margin * (abs(self.r.take(pairs)) + scale + 1e-3 * scale.max())
        for _ in range(SWEEPS_PER_EVALUATION):
            Q = self.backup(V)
            (switch,) = (Q.max(axis=0) > Q.take(pairs) + noise).nonzero()
            if not len(switch):
                break
            pairs[switch] = Q[:, switch].argmax(axis=0) * S + switch
            V = Q.take(pairs)
        return pairs // S

    def backup(self, V: np.ndarray) -> np.ndarray:
        Q = self.ahead(self.gamma * V)
        Q += self.r
        return Q

    def ahead(self, per_state: np.ndarray) -> np.ndarray:
        """The expectation of a quantity at the next state, for each (a, s)."""
        return (self.P @ per_state).reshape(self.r.shape)

    def safe_choice(self) -> np.ndarray:
        """Actions that surely end the episode or come to rest, wherever that can be done."""
        rests, S = self.r == 0, self.r.shape[1]
        while (leaves := rests & (self.ahead(~rests.any(axis=0)) > 0)).any():
            rests &= ~leaves
        finishes, allowed = self.ends | rests, np.ones_like(rests)
        pair, destination = self.P.nonzero()
        while True:
            on = allowed.take(pair)
            edges = pair[on] % S, destination[on]
            graph = sparse.csr_array((np.ones(on.sum()), edges), shape=(S, S))
            distance = steps_to((finishes & allowed).any(axis=0), graph)
            doomed = np.isinf(distance)
            risky = allowed & (self.ahead(doomed) > 0)
            if not risky.any():
                break
            allowed &= ~risky
        if (gains := doomed & ((self.r > 0) & ~self.ends).any(axis=0)).any():
            raise ValueError(
                f"with gamma = 1 there is no best policy: from state {gains.argmax()} none is sure "
                "to end the episode, and reward can be collected for ever; use gamma < 1"
            )
        nearer = finishes.copy()
        nearer.flat[pair[distance[destination] < distance[pair % S]]] = True
        remaining = np.where(nearer & allowed, self.ahead(distance + 1), np.inf)
        return np.where(rests.any(axis=0), rests.argmax(axis=0), remaining.argmin(axis=0))
