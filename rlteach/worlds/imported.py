"""Gymnasium's tables as worlds, provided that they describe what `step` does."""

import warnings
from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import bdtr, bdtrc  # the binomial distribution's two tails

from rlteach.mdp import MDP, Layout
from rlteach.simulator import Simulator, layers
from rlteach.worlds.grids import MOVES

TRIAL_STEPS = 20_000
TOO_UNLIKELY = 1e-12
OUTCOME_COLUMNS = "prob", "next_state", "reward", "terminated"

# Gymnasium's wrappers that pass on every observation, action and reward as it is.
HARMLESS = {
    "TimeLimit", "OrderEnforcing", "PassiveEnvChecker", "RecordEpisodeStatistics",
    "RecordVideo", "RenderCollection", "HumanRendering",
}  # fmt: skip
ACTIONS = {
    "FrozenLakeEnv": ["left", "down", "right", "up"],
    "CliffWalkingEnv": ["up", "right", "down", "left"],
    "TaxiEnv": ["south", "north", "east", "west", "pick up", "drop off"],
}


def from_gymnasium(env: Any, gamma: float = 1.0) -> MDP:
    """The world in an environment's table `P`, with its starts, time limit and numbering.

    Gymnasium's own tables are trusted unless a wrapper or option overrides them. Any other is
    first compared with a sample of real steps.
    """
    simulator = Simulator(env, gamma)
    *wrappers, core = layers(env)
    if not (hasattr(core, "P") and hasattr(core, "initial_state_distrib")):
        raise _refusal(simulator, "it has no table (the attributes P and initial_state_distrib)")
    for wrapper in wrappers:
        if not _defined_in(wrapper) <= {"Wrapper", *HARMLESS}:
            raise _refusal(simulator, f"its table ignores the wrapper {type(wrapper).__name__}")
    if getattr(core, "fickle_passenger", False):
        raise _refusal(simulator, "its table leaves out the fickle passenger")

    details: dict[str, Any] = {"name": simulator.name, "time_limit": simulator.time_limit}
    P = _renumbered(simulator, core.P)
    kind = next(iter(classes)) if len(classes := _defined_in(core)) == 1 else None
    if kind not in ACTIONS:
        details["state_names"] = [simulator.state_name(s) for s in range(simulator.n_states)]
        details["action_names"] = [simulator.action_name(a) for a in range(simulator.n_actions)]
        world = MDP.from_outcomes(P, core.initial_state_distrib, gamma, **details)
        _compare_with_steps(world, simulator, core)
        return world

    layout = _layout(core, kind)
    world = MDP.from_outcomes(P, core.initial_state_distrib, gamma, **details)
    names = ACTIONS[kind] if world.n_actions == len(ACTIONS[kind]) else None
    order = np.arange(len(world.pair))
    if layout:  # of three outcomes the middle one does not slip, and typed maps list that first
        first = np.searchsorted(world.pair, np.flatnonzero(np.bincount(world.pair) == 3))
        order[first], order[first + 1] = first + 1, first
    columns = {name: getattr(world, name)[order] for name in OUTCOME_COLUMNS}
    return replace(world, action_names=names, layout=layout if names else None, **columns)


def _refusal(simulator: Simulator, reason: str) -> ValueError:
    return ValueError(
        f"cannot import {simulator.name}: {reason}. "
        "You can still learn in it: rl.train(algorithm, env) needs only reset and step"
    )


def _defined_in(layer: Any) -> set[str | None]:
    """The Gymnasium classes whose `step` and `reset` this layer runs; None for anyone else's."""
    return {
        method.__qualname__.partition(".")[0]
        if getattr(method, "__module__", "").startswith("gymnasium.")
        else None
        for method in (layer.step, layer.reset)
    }


def _renumbered(simulator: Simulator, P: Any) -> list[list[list[tuple[Any, ...]]]]:
    """P with states and actions counted from 0, which a `Discrete(start=...)` does not do."""
    space = simulator.env.observation_space
    if not hasattr(space, "n"):
        raise _refusal(simulator, "only a table over Discrete observations can be imported")

    def outcomes(s: int, a: int) -> list[tuple[Any, ...]]:
        try:
            listed = P[s][a]
            return [(p, to - first, r, ends) for p, to, r, ends in listed] if first else listed
        except (LookupError, TypeError, ValueError):
            rule = f"P[{s}][{a}] must be a list of (prob, next_state, reward, terminated)"
            raise _refusal(simulator, rule) from None

    first, actions = int(space.start), [simulator.action(a) for a in range(simulator.n_actions)]
    return [[outcomes(s, a) for a in actions] for s in range(first, first + simulator.n_states)]


def _layout(core: Any, kind: str) -> Layout | None:
    if kind == "FrozenLakeEnv":
        cells = core.desc.astype(str)
    elif kind == "CliffWalkingEnv":
        cells = np.where(core._cliff, "C", ".")
        cells.flat[core.start_state_index], cells[-1, -1] = "S", "G"
    else:
        return None
    moves = np.array([MOVES[name] for name in ACTIONS[kind]])
    layout = Layout(cells, moves, np.zeros(cells.shape[1], int))
    return layout if cells.size == len(core.P) else None


def _compare_with_steps(world: MDP, simulator: Simulator, core: Any) -> None:
    """Act at random, and refuse the table if anything happens far too often or too seldom."""
    chance: Counter[tuple[Any, ...]] = Counter({(None, s): p for s, p in enumerate(world.start)})
    columns = world.pair, world.next_state, world.reward.astype(np.float32), world.terminated
    for *entry, p in zip(*(column.tolist() for column in (*columns, world.prob)), strict=True):
        chance[*entry] += p
    seen = _sample(simulator, core)
    tries = Counter(outcome[0] for outcome in seen.elements())
    for outcome in seen | chance:
        k, n, p = seen[outcome], tries[outcome[0]], min(1, chance[outcome])
        if n and min(bdtr(k, n, p), bdtrc(k - 1, n, p)) < TOO_UNLIKELY:
            event = f"reset gave state {world.state_name(outcome[1])}"
            if outcome[0] is not None:
                s, a = divmod(outcome[0], world.n_actions)
                result = f"({world.state_name(outcome[1])}, {outcome[2]:g}, {outcome[3]})"
                event = (
                    f"action {world.action_name(a)} in state {world.state_name(s)} gave {result}"
                )
            reason = (
                f"{event} in {k:,} of {n:,} tries, but its table gives that probability {p:.3g}"
            )
            raise _refusal(simulator, reason)
    warnings.warn(
        f"{world.name} has its own step or reset, which need not follow its table. They agreed in "
        f"{TRIAL_STEPS:,} random steps, which tried {len(tries) - 1:,} of the "
        f"{world.reachable.sum() * world.n_actions:,} reachable state-action pairs.",
        stacklevel=3,
    )


def _sample(simulator: Simulator, core: Any) -> Counter[tuple[Any, ...]]:
    """Counts of (pair, next state, reward, terminated), and of (None, first state)."""
    seen: Counter[tuple[Any, ...]] = Counter()
    s, is_over = 0, True
    actions = np.random.default_rng(0).integers(simulator.n_actions, size=TRIAL_STEPS)
    for t, a in enumerate(actions.tolist()):
        if is_over or t % 1000 == 0:
            s = simulator.state(core.reset(seed=None if t else 1)[0])
            seen[None, s] += 1
        observation, reward, terminated, truncated, _ = core.step(simulator.action(a))
        if truncated and not terminated:
            raise _refusal(simulator, "its step truncates episodes, which a table cannot say")
        pair, s = s * simulator.n_actions + a, simulator.state(observation)
        seen[pair, s, float(np.float32(reward)), bool(terminated)] += 1
        is_over = terminated or truncated
    return seen
