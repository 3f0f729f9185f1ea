"""Compiles an algorithm together with the engine, and keeps the result on disk."""

import contextlib
import functools
import hashlib
import threading
from collections.abc import Callable, Iterator
from types import FunctionType
from typing import Any

import numba
from numba.core import event

from rlteach.engine import sources
from rlteach.engine.batch import Learner, run_batch
from rlteach.engine.choosing import BOLTZMANN, EPSILON_GREEDY, FIXED
from rlteach.engine.compiler import flat, structs, tuning

# A field with one of these values becomes a constant, in a compiled version of its own. For an
# array this is its last length. No slider should pass through many versions, as each is a wait.
WORTH_KNOWING = {
    **dict.fromkeys(["n_actions", "Q", "visits", "_probs", "_table", "_weights"], (2, 4)),
    "_kind": (EPSILON_GREEDY, BOLTZMANN, FIXED),
    "power": (0,),
}

_one_thread = threading.Lock()
_run_batch = numba.njit(run_batch, inline="always")


def cores() -> int:
    return numba.config.NUMBA_NUM_THREADS


def bind(
    algorithm: Callable[..., None], learner: Learner, options: tuple[Any, ...]
) -> Callable[[int, int], None]:
    """`run_batch`, compiled. It releases the interpreter's lock, so threads run side by side.

    It works on the learner's arrays, so the caller must keep the learner.
    """
    shapes, words, last_words = flat.flatten(learner)
    known = tuple((i, word) for name, i, word in last_words if word in WORTH_KNOWING.get(name, ()))
    option_types = tuple(map(numba.typeof, options))
    with _one_thread:
        entry = _entry_point(algorithm, shapes, known, option_types)
        if not entry.signatures:
            with tuning.tuned():
                entry(words, options, 0, 0)
    return functools.partial(entry, words, options)


@functools.lru_cache(maxsize=128)
def _entry_point(
    algorithm: Callable[..., None],
    shapes: tuple[flat.Shape, ...],
    known: tuple[tuple[int, int], ...],
    option_types: tuple[Any, ...],
) -> Any:
    is_built_in = sources.is_fingerprinted(algorithm)
    if is_built_in:  # a student's was registered when it was translated
        structs.register(algorithm)

    def entry(words: Any, options: Any, first: int, stop: int) -> None:
        _run_batch(_algorithm, _assemble(words), options, first, stop)  # type: ignore[name-defined] # noqa: F821

    # As globals, unlike in a closure, these two stay out of Numba's cache key.
    names = {"_algorithm": algorithm, "_assemble": structs.assembler(shapes, dict(known))}
    function = FunctionType(entry.__code__, globals() | names)
    # Numba names its cache files after the function, and notices edits to one file alone. A name
    # for each version rules out stale code, and two processes writing different code to one file.
    version = sources.FINGERPRINT, algorithm.__module__, shapes, known, option_types
    digest = hashlib.sha256(repr(version).encode()).hexdigest()[:16]
    function.__qualname__ = f"{algorithm.__name__}_{digest}"
    compiled = numba.njit(function, nogil=True, **structs.OPTIONS)
    if is_built_in:
        with contextlib.suppress(RuntimeError):  # no folder is writable
            compiled.enable_caching()
    return compiled


class _Announcer(event.Listener):
    def __init__(self, announce: Callable[[], None]) -> None:
        self.announce = announce

    def on_start(self, _: Any) -> None:
        self.announce()

    def on_end(self, _: Any) -> None:
        pass


@contextlib.contextmanager
def on_compilation(announce: Callable[[], None]) -> Iterator[None]:
    """Call `announce` if code has to be compiled, rather than loaded."""
    with event.install_listener("numba:compile", _Announcer(announce)):
        yield
