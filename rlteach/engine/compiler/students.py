"""`@compiled`: a student's algorithm at full speed, with Python's answer or an error."""

import copy
import linecache
import re
from dataclasses import replace
from typing import Any

import numpy as np

from rlteach.engine.experiment import Experiment
from rlteach.engine.running import RunFailed, run_compiled, run_interpreted
from rlteach.engine.settings import A, Algorithm, Settings, own_options

TRIAL_EPISODES, TRIAL_STEPS = 5, 600
UNEXPLAINED = "an operation is not supported on these types (a list can hold only one type)"
# The parts of Numba's reports that mean something to a student.
TELLING_PHRASES = [
    "an array or list cannot be an index; use a loop",
    "this list started with whole numbers; start it with floats, such as 0.0",
    r"Cannot unify .*? for '\w+",
    r"Unknown attribute '\w+'",
    r"Untyped global name '\w+'",
    r"Use of unsupported NumPy function '[\w.]+'",
]


class CompileError(Exception):
    def __init__(self, function: Any, reason: str, line: int | None = None) -> None:
        text = linecache.getline(function.__code__.co_filename, line or 0).strip()
        where = f"\n  line {line}: {text}" if text else ""
        super().__init__(
            f"{function.__name__} cannot be compiled: {reason}.{where}\n"
            "Without @rl.compiled it runs as ordinary Python."
        )


def compiled(algorithm: A) -> A:
    """Have `train` and `compare` compile this algorithm. It stays an ordinary function."""
    own_options(algorithm)
    vars(algorithm)["is_compiled"] = True
    return algorithm


def run_translated(experiment: Experiment) -> None:
    """Compile it, once a short trial has given the same result both ways."""
    from rlteach.engine.compiler.translation import translate

    settings = experiment.settings
    translation = translate(settings.algorithm)
    limits = settings.limits._replace(
        episodes=min(settings.limits.episodes, TRIAL_EPISODES),
        steps=min(settings.limits.steps, TRIAL_STEPS),
        checkpoints_count_steps=False,
    )
    trial = replace(settings, runs=1, limits=limits, checkpoints=settings.checkpoints[:0])
    options = copy.deepcopy(settings.options)
    in_python, in_machine_code = Experiment(replace(trial, options=options)), Experiment(trial)
    run_interpreted(in_python)
    for name, value in options.items():
        if not _is_same(value, settings.options[name]):
            reason = f"it changes {name}, of which each thread would have a copy of its own"
            raise CompileError(settings.algorithm, reason)
    _run(in_machine_code, translation)
    for a, b in zip(
        *(side.arrays + side.log for side in (in_python, in_machine_code)), strict=True
    ):
        if not np.allclose(a, b, rtol=1e-9, atol=1e-12, equal_nan=True):
            raise CompileError(settings.algorithm, "a short trial gave another result than Python")
    _run(experiment, translation)


def _is_same(a: Any, b: Any) -> bool:
    if isinstance(a, list | tuple):
        return len(a) == len(b) and all(map(_is_same, a, b))
    is_data = isinstance(a, np.ndarray | np.generic | int | float)
    return not is_data or bool(np.all((a == b) | (a != a)))


def _run(experiment: Experiment, translation: Algorithm) -> None:
    from rlteach.engine.compiler.guards import HALT

    settings = experiment.settings
    HALT[0] = 0
    try:
        return run_compiled(experiment, translation)
    except BaseException as error:
        HALT[0] = 1
        if not isinstance(error, RunFailed):
            raise
        cause, run = error.args
    # Outside the handler, so that no page of Numba's comes before the message.
    if type(cause).__module__.startswith("numba"):
        raise _explained(settings, str(cause))
    # Compiled errors carry no line, so let Python meet the same one.
    run_interpreted(Experiment(settings), only=slice(run, run + 1))
    raise CompileError(settings.algorithm, f"unlike Python it stopped with {cause!r}")


def _explained(settings: Settings, report: str) -> CompileError:
    report = re.sub(r"\x1b\[[0-9;]*m", "", report)
    file = re.escape(settings.algorithm.__code__.co_filename.replace("\\", "/").split("/")[-1])
    lines = re.findall(rf'{file}", line (\d+)|{file} \((\d+)\)', report)
    found = re.search("|".join(TELLING_PHRASES), report)
    reason = found[0] if found else UNEXPLAINED
    reason = re.sub(r"Cannot unify .*? for '(\w+)", r"\1 holds values of different types", reason)
    line = int("".join(lines[0])) if lines else None
    return CompileError(settings.algorithm, reason[0].lower() + reason[1:], line)
