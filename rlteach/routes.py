"""Where a greedy policy goes."""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from rlteach import checks, policies
from rlteach.mdp import MDP, require_world


class Route(NamedTuple):
    states: list[int]
    cut_off: bool  # it came back to a state it had been in, so it would never end

    def moves(self) -> list[tuple[int, int]]:
        return list(pairwise(self.states))


def greedy_paths(world: MDP, Q: Any, start: int | None = None) -> list[Route]:
    """The greedy route of a table Q, or of each in a stack, from `start` or the likeliest start.

    On a map no move slips, and elsewhere each action has its likeliest outcome. Each table breaks
    its ties once, at random.
    """
    require_world(world)
    first = world.start.argmax() if start is None else start
    first = checks.whole("start", first, 0, world.n_states - 1)
    tables = checks.table("Q", Q, world.shape, stacked=True).reshape(-1, *world.shape)
    tables[np.isnan(tables)] = -np.inf  # a run that diverged still gets a route
    best = policies.greedy(tables) > 0
    actions = (best * np.random.default_rng(0).random(tables.shape)).argmax(axis=-1)
    after, ends = _usual_outcomes(world)
    routes, states = [], np.arange(world.n_states)
    for choice in actions:
        follows, stops = after[states, choice].tolist(), ends[states, choice].tolist()
        s = first
        seen = {s: None}
        while not stops[s] and follows[s] not in seen:
            s = follows[s]
            seen[s] = None
        routes.append(Route([*seen, follows[s]], not stops[s]))
    return routes


def _usual_outcomes(world: MDP) -> tuple[np.ndarray, np.ndarray]:
    k = np.flatnonzero(np.diff(world.pair, prepend=-1))  # a map lists the intended move first
    if world.layout is None:
        # A table may list the same next state several times.
        places = (world.pair * world.n_states + world.next_state) * 2 + world.terminated
        place = np.unique(places, return_inverse=True)[1]
        chance = np.bincount(place, world.prob)[place].round(9)
        k = np.lexsort((-chance, world.pair))[k]
    return world.next_state[k].reshape(world.shape), world.terminated[k].reshape(world.shape)
