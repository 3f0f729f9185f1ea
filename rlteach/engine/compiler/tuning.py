"""Changes to how Numba builds machine code, in force only while it builds ours.

Three are for speed, and the last mends a fault in Numba's lists.
"""

import contextlib
from collections.abc import Iterator
from typing import Any
from unittest.mock import patch

from numba.core import cgutils
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target
from numba.cpython.listobj import ListInstance

ir = cgutils.ir
COUNTERS = {"NRT_incref": 1, "NRT_decref": -1}


@contextlib.contextmanager
def tuned() -> Iterator[None]:
    with global_compiler_lock:  # so that nobody else's code is compiled meanwhile
        context = cpu_target.target_context
        context.refresh()  # builds Numba's own runtime, in the usual way
        with (
            patch.object(context.codegen(), "_library_class", _Library),
            patch.object(ListInstance, "resize", _resize_without_shrinking),
            patch.object(ListInstance, "move", _move_leaving_zeros),
        ):
            yield


class _Library(JITCodeLibrary):
    """Optimises the function that Python calls once, with all its helpers in place.

    Numba would optimise each helper and make machine code for it, and do both again in each caller.
    That is most of the wait, and it unrolls loops before their lengths are known.
    """

    def _optimize_final_module(self) -> None:
        module = self._final_module
        if any(function.name.startswith("_ZN7cpython") for function in module.functions):
            self.add_ir_module(_plain_reference_counts())
            for name in COUNTERS:
                module.get_function(name).linkage = "internal"
            super()._optimize_final_module()
        else:
            self._shared_module = _with_linkage(module.clone(), "linkonce_odr")  # callers copy this
            _with_linkage(module, "available_externally")  # which gets no machine code


def _with_linkage(module: Any, linkage: str) -> Any:
    for function in module.functions:
        if not function.is_declaration:
            function.linkage = linkage
    return module


def _plain_reference_counts() -> Any:
    """Numba's are atomic, and each costs half a step. Each of our threads has its own objects."""
    module = ir.Module()
    signature = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t])
    free = ir.Function(module, signature, "NRT_MemInfo_call_dtor")
    for name, change in COUNTERS.items():
        function = ir.Function(module, signature, name)
        builder, [owner] = ir.IRBuilder(function.append_basic_block()), function.args
        with builder.if_then(cgutils.is_not_null(builder, owner)):
            counter = builder.bitcast(owner, cgutils.intp_t.as_pointer())
            count = builder.add(builder.load(counter), cgutils.intp_t(change))
            builder.store(count, counter)
            if change < 0:
                with builder.if_then(cgutils.is_null(builder, count), likely=False):
                    builder.call(free, [owner])
        builder.ret_void()
    return module


def _resize_without_shrinking(items: Any, size: Any, resize: Any = ListInstance.resize) -> None:
    """A list that is emptied after each episode keeps its memory for the next."""
    builder = items._builder
    with builder.if_then(builder.icmp_signed(">", size, items._payload.allocated), likely=False):
        resize(items, size)
    items.size = size
    items.set_dirty(True)


def _move_leaving_zeros(
    items: Any, to: Any, source: Any, count: Any, move: Any = ListInstance.move
) -> None:
    """After `pop(0)` Numba leaves a copy of the last item behind, and `append` then frees it."""
    move(items, to, source, count)
    if items._datamodel.contains_nrt_meminfo():
        builder = items._builder
        with cgutils.for_range(builder, count) as loop:
            slot = builder.add(source, loop.index)
            with builder.if_then(builder.icmp_unsigned(">=", builder.sub(slot, to), count)):
                items.zfill(slot, builder.add(slot, count.type(1)))  # nothing moved into this one
