"""Expected total reward in a Markov chain, including chains that never end."""

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph
from scipy.sparse.linalg import bicgstab, splu

# Solving a chain loses about one digit for each digit of its expected duration.
LONGEST_DURATION = 1e12


class TooSlowToEnd(ValueError):
    def __init__(self) -> None:
        super().__init__(
            f"episodes under this policy last over {LONGEST_DURATION:.0e} steps on average, "
            "too long to compute its value accurately; use a smaller gamma"
        )


def steps_to(goals: np.ndarray, P: sparse.csr_array) -> np.ndarray:
    """The fewest moves along the nonzero entries of P from each state to a goal, or infinity."""
    if not goals.any():
        return np.full(len(goals), np.inf)
    return csgraph.dijkstra(P.T, indices=np.flatnonzero(goals), unweighted=True, min_only=True)


def total_reward(P: sparse.csr_array, r: np.ndarray, ends: np.ndarray, gamma: float) -> np.ndarray:
    """Solve V = r + γPV, where `ends` marks the states whose next step can terminate.

    With γ = 1, a loop that is never left is worth 0 if it pays nothing and ±∞ if it keeps paying.
    """
    if gamma < 1:
        return _solve(gamma * P, r)
    if np.isfinite(steps_to(ends, P)).all():
        return _solve(P, r)
    trapped, drift = _endless_loops(P, r, ends)
    loses, wins = (np.isfinite(steps_to(drift == sign, P)) for sign in (-1, 1))
    if (loses & wins).any():
        raise ValueError(
            "with gamma = 1 this policy has no value: it can fall into one endless loop that "
            "gains reward and another that loses it; use gamma < 1"
        )
    V = np.select([loses, wins], [-np.inf, np.inf], 0.0)
    rest = np.flatnonzero(~(trapped | loses | wins))
    if len(rest):
        V[rest] = _solve(P[rest][:, rest], r[rest])
    return V


def solve_linear(K: sparse.csr_array, x: np.ndarray) -> np.ndarray:
    """The y with y = x + Ky, for each column of x. Raises RuntimeError if there is none."""
    system = sparse.eye_array(len(x), format="csr") - K
    # Without pivoting, values that are exactly 0 stay so, and small ones keep their digits beside
    # huge ones. Narrow panels suit the few entries that a row has in a grid.
    factors = splu(
        system.T, "MMD_AT_PLUS_A", diag_pivot_thresh=0, relax=1, panel_size=1,
        options={"SymmetricMode": True},
    )  # fmt: skip
    return factors.solve(x, trans="T")


def _solve_by_iteration(P: sparse.csr_array, x: np.ndarray) -> np.ndarray | None:
    """A large chain whose moves jump all over it has dense factors, but mixes in a few steps."""
    jumps = abs(P.indices - np.arange(len(x)).repeat(np.diff(P.indptr)))
    if jumps.sum() <= 10 * len(x) ** 0.5 * len(jumps):
        return None
    system = sparse.eye_array(len(x), format="csr") - P
    y, rest = np.zeros(x.shape), x
    with np.errstate(all="ignore"):
        for _ in range(4):  # each round solves for what the last left over
            for column, left in zip(y.T, rest.T, strict=True):
                size = abs(left).max() or 1
                column += size * bicgstab(system, left / size, rtol=1e-8, maxiter=100)[0]
            rest = x - system @ y
            if (abs(rest) <= 1e-15 * (abs(x) + abs(y) + P @ abs(y))).all():  # rounding alone
                return y
    return None


def _solve(P: sparse.csr_array, r: np.ndarray) -> np.ndarray:
    rewards_and_steps = np.column_stack([r, np.ones(len(r))])
    totals = _solve_by_iteration(P, rewards_and_steps)
    try:
        V, duration = (solve_linear(P, rewards_and_steps) if totals is None else totals).T
    except RuntimeError:
        raise TooSlowToEnd from None
    if not ((duration > 0.5) & (duration < LONGEST_DURATION)).all():
        raise TooSlowToEnd
    return V + 0.0


def _endless_loops(
    P: sparse.csr_array, r: np.ndarray, ends: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Which states are in a loop that is never left, and the sign of that loop's average reward."""
    _, loop = csgraph.connected_components(P, connection="strong")
    source, destination = P.nonzero()
    leaks = np.concatenate([source[loop[source] != loop[destination]], np.flatnonzero(ends)])
    trapped = ~np.isin(loop, loop[leaks])
    gains, loses = (np.isin(loop, loop[trapped & side]) for side in (r > 0, r < 0))
    drift = gains.astype(float) - loses
    for mixed in np.unique(loop[gains & loses]):
        members = np.flatnonzero(loop == mixed)
        # The reward of one round trip from the first member has the sign of the average reward.
        until_return = P[members][:, members] @ sparse.diags_array(1.0 * (members != members[0]))
        round_trip = _solve(until_return, r[members])[0]
        if abs(round_trip) <= 1e-9 * abs(r[members]).max():
            raise ValueError(
                "with gamma = 1 this policy has no value: it loops for ever through rewards that "
                "cancel, so their sum never settles; use gamma < 1"
            )
        drift[members] = np.sign(round_trip)
    return trapped, drift
