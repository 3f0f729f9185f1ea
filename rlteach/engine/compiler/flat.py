"""Packs the engine's objects into one array: Numba is slow to compile a long list of arguments."""

import sys
from typing import Any, NamedTuple

import numpy as np


class Plain(NamedTuple):
    """A field that holds a number or, if it has dimensions, an array."""

    name: str
    dtype: np.dtype
    ndim: int


class Shape(NamedTuple):
    """One object of a flattened graph: its plain fields, and which objects its others refer to."""

    cls: type
    plain: tuple[Plain, ...]
    links: tuple[tuple[str, int], ...]


class Flat(NamedTuple):
    shapes: tuple[Shape, ...]
    words: np.ndarray  # 64 bits for a number; for an array, its address and then its lengths
    last_words: list[tuple[str, int, int]]  # each field's name, and its last word's place and value


def flatten(root: object) -> Flat:
    """The objects that `root` refers to, each after its own parts. Keep `root` while it is used."""
    shapes, words, last_words = list[Shape](), list[int](), []
    position = dict[int, int]()

    def pack(name: str, value: Any) -> Plain:
        if isinstance(value, np.ndarray):
            assert value.flags.c_contiguous, name
            words.extend([value.ctypes.data, *value.shape])
        else:
            value = np.asarray(value)
            words.append(int.from_bytes(value.tobytes(), sys.byteorder))
        last_words.append((name, len(words) - 1, words[-1]))
        return Plain(name, value.dtype, value.ndim)

    def visit(item: object) -> int:
        if id(item) not in position:
            fields = vars(item)
            links = {name: visit(v) for name, v in fields.items() if hasattr(v, "__dict__")}
            plain = tuple(pack(name, v) for name, v in fields.items() if name not in links)
            position[id(item)] = len(shapes)
            shapes.append(Shape(type(item), plain, tuple(links.items())))
        return position[id(item)]

    visit(root)
    return Flat(tuple(shapes), np.array(words, np.uint64), last_words)
