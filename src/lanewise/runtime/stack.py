"""Native code that finds how far down the running thread's stack a recursion may go."""

from __future__ import annotations

import sys

from lanewise.ir import ops
from lanewise.ir.builder import i64
from lanewise.ir.instructions import Module
from lanewise.ir.types import I32, I64, VOID
from lanewise.ir.values import Value, null
from lanewise.runtime.glue import Glue

_ATTRIBUTE_WORDS = 16  # more than any C library's pthread_attr_t
# A quarter of the stack, up to this, is left for what the deepest call itself calls: malloc, a signal handler, print.
_LARGEST_RESERVE = 256 << 10


def build(module: Module) -> None:
    """Asking for the main thread's stack reads a file, so each thread keeps its answer."""
    code = Glue(module, "lanewise_stack_floor", I64)
    key_plus_one = code.variable("key_plus_one", i64(0))
    # If two threads make a key at once, one of them loses what it has kept, and asks again.
    with code.when(code.test("eq", code.get(I64, key_plus_one), 0), rarely=True):
        made = code.spill([0])
        with code.when(code.test("ne", code.invoke(I32, "pthread_key_create", made, null()), 0)):
            code.ret(_floor(code))
        code.put(code.op(ops.ADD, code.get(I64, made), 1), key_plus_one)
    key = code.op(ops.SUB, code.get(I64, key_plus_one), 1)
    kept = code.invoke(I64, "pthread_getspecific", key)
    with code.when(code.test("eq", kept, 0), rarely=True):
        floor = _floor(code)
        code.invoke(I32, "pthread_setspecific", key, floor)
        code.ret(floor)
    code.ret(kept)


def _floor(code: Glue) -> Value:
    lowest, size = _bounds(code, code.invoke(I64, "pthread_self"))
    return code.op(ops.ADD, lowest, code.op(ops.UMIN, code.op(ops.LSHR, size, 2), _LARGEST_RESERVE))


def _bounds(code: Glue, thread: Value) -> tuple[Value, Value]:
    """The stack's lowest address and its size. Zeros if they can't be found, which leaves only Python's limit."""
    if sys.platform == "darwin":
        size: Value = code.invoke(I64, "pthread_get_stacksize_np", thread)
        return code.op(ops.SUB, code.invoke(I64, "pthread_get_stackaddr_np", thread), size), size
    attributes, lowest, size = code.stack(_ATTRIBUTE_WORDS), code.spill([0]), code.spill([0])
    with code.when(code.test("eq", code.invoke(I32, "pthread_getattr_np", thread, attributes), 0)):
        code.invoke(I32, "pthread_attr_getstack", attributes, lowest, size)
        code.invoke(VOID, "pthread_attr_destroy", attributes)
    return code.get(I64, lowest), code.get(I64, size)
