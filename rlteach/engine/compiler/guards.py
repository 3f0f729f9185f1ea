"""Checks, for a student's compiled code, that raise wherever it would part ways with Python."""

import math
import operator
from itertools import combinations
from typing import Any

import numpy as np
from numba import types
from numba.core.errors import TypingError
from numba.extending import intrinsic, overload, register_jitable

HALT = np.zeros(1, np.uint8)


@intrinsic
def _halted(_: Any) -> Any:
    def generate(context: Any, builder: Any, *_: Any) -> Any:
        address = context.get_constant(types.uintp, HALT.ctypes.data)
        flag = builder.inttoptr(address, context.get_value_type(types.uint8).as_pointer())
        # Atomic, because a plain read in a loop that does nothing else is optimised away.
        return builder.load_atomic(flag, "monotonic", 1)

    return types.uint8(), generate


@register_jitable
def poll() -> None:
    if _halted():
        raise InterruptedError


@register_jitable
def bound(is_bound: bool, value: Any) -> Any:
    if not is_bound:
        raise UnboundLocalError("a variable was read before it was given a value")
    return value


@register_jitable
def backwards(items: Any) -> Any:
    return list(items)[::-1]


def finite(value: Any) -> Any:
    """Stands where Python would raise an error rather than go on with ∞ or NaN."""


def index(value: Any) -> Any:
    """Stands around an index, because Numba does not check the bounds of an array of them."""


def fitting(container: Any, value: Any) -> Any:
    """Stands around a value written to a list, which Numba would round to the list's type."""


def arithmetic(operation: Any, a: Any, b: Any) -> Any:
    """Stands for an operation that Python's unbounded integers would do differently."""


@overload(finite, strict=False)
def _finite(value: Any) -> Any:
    def check(value: Any) -> Any:
        if not math.isfinite(value):
            raise ArithmeticError("a result was infinite or not a number")
        return value

    return check if isinstance(value, types.Float) else lambda value: value


@overload(index, strict=False)
def _index(value: Any) -> Any:
    parts = value if isinstance(value, types.BaseTuple) else [value]
    if any(isinstance(part, types.Array | types.List) for part in parts):
        raise TypingError("an array or list cannot be an index; use a loop")
    return lambda value: value


@overload(fitting, strict=False)
def _fitting(container: Any, value: Any) -> Any:
    if isinstance(container, types.List) and _loses(container.dtype, value):
        raise TypingError("this list started with whole numbers; start it with floats, such as 0.0")
    return lambda container, value: value


def _loses(slot: Any, value: Any) -> bool:
    if isinstance(slot, types.BaseTuple) and isinstance(value, types.BaseTuple):
        return any(map(_loses, slot, value))
    if isinstance(value, types.List | types.Array):
        return _loses(getattr(slot, "dtype", slot), value.dtype)
    widths = [types.Boolean, types.Integer, types.Float]
    return any(isinstance(slot, a) and isinstance(value, b) for a, b in combinations(widths, 2))


@overload(arithmetic, strict=False)
def _arithmetic(operation: Any, a: Any, b: Any) -> Any:
    is_power = operation.typing_key in (operator.pow, operator.ipow)
    is_shift = operation.typing_key in (operator.lshift, operator.ilshift)

    def whole(operation: Any, a: Any, b: Any) -> Any:
        if is_power and b < 0:
            raise ArithmeticError(
                "a whole number to a negative power; write 2.0 ** -n, not 2 ** -n"
            )
        if abs(operation(1.0 * a, 1.0 * b)) >= 2.0**63:
            raise OverflowError("a whole number outgrew 64 bits")
        return operation(a, b)

    def shift(operation: Any, a: Any, b: Any) -> Any:
        if b < 0 or abs(a * 2.0**b) >= 2.0**63:
            raise OverflowError("a whole number outgrew 64 bits")
        return operation(a, b)

    if all(isinstance(side, types.Integer | types.Boolean) for side in (a, b)):
        return shift if is_shift else whole
    if is_power and all(isinstance(side, types.Number) for side in (a, b)):
        return lambda operation, a, b: finite(math.pow(a, b))
    return lambda operation, a, b: operation(a, b)
