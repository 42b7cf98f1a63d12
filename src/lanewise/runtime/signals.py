"""Native code that lets Python's signal handlers run in the middle of a long call, and stops the call if one raises."""

from __future__ import annotations

import time

from lanewise.backends.llvm.frame import EFFORT, INTERRUPTED, POLL, POLL_DUE, POLL_PERIOD, POLLED_AT, STOPPING, WORD
from lanewise.ir import ops
from lanewise.ir.builder import i64
from lanewise.ir.instructions import Module
from lanewise.ir.types import I32, I64, PTR, VOID
from lanewise.ir.values import Value, const_int
from lanewise.runtime.glue import Glue
from lanewise.runtime.threads import MAIN_THREAD

_MILLISECOND = 1_000_000
_HANDLER_PERIOD = 50 * _MILLISECOND  # taking the GIL may mean waiting some milliseconds for it
_LONGEST_PERIOD = 512  # trips of outer loops between two polls


def build(module: Module) -> None:
    code = Glue(module, POLL, I32, frame_words=I64, frame=PTR)
    frame, clock = code.arguments[1], code.stack(2)
    code.invoke(I32, "clock_gettime", const_int(I32, time.CLOCK_MONOTONIC), clock)
    now = code.op(ops.ADD, code.op(ops.MUL, code.get(I64, clock), 1000 * _MILLISECOND), code.get(I64, clock, WORD))
    _plan_next(code, frame, now)

    handled_at = code.variable("handled_at", i64(0))
    with (
        code.when(code.test("ugt", code.op(ops.SUB, now, code.get(I64, handled_at)), _HANDLER_PERIOD)),
        code.when(
            code.test("eq", code.invoke(I64, "PyThread_get_thread_ident"), code.get(I64, code.symbol(MAIN_THREAD)))
        ),
    ):
        code.put(now, handled_at)
        state = code.invoke(I32, "PyGILState_Ensure")
        with code.when(code.test("ne", code.invoke(I32, "PyErr_CheckSignals"), 0)):
            code.put(1, frame, STOPPING)
        code.invoke(VOID, "PyGILState_Release", state)
    is_stopping = code.test("ne", code.emit(ops.ATOMIC_LOAD, I64, (code.at(frame, STOPPING),), (WORD, "monotonic")), 0)
    code.ret(code.select(is_stopping, const_int(I32, INTERRUPTED), const_int(I32, 0)))


def _plan_next(code: Glue, frame: Value, now: Value) -> None:
    """Aims for a poll every millisecond, from the time that the trips since the last one took.

    Where that isn't known, the period is zero, and the next poll comes after one trip.
    """
    period = code.get(I64, frame, POLL_PERIOD)
    elapsed = code.op(ops.UMAX, code.op(ops.SUB, now, code.get(I64, frame, POLLED_AT)), 1)
    suitable = code.op(ops.UMIN, code.op(ops.UDIV, code.op(ops.MUL, period, _MILLISECOND), elapsed), _LONGEST_PERIOD)
    period = code.op(ops.UMAX, suitable, 1)
    code.put(period, frame, POLL_PERIOD)
    code.put(now, frame, POLLED_AT)
    code.put(code.op(ops.SUB, i64(POLL_DUE), period), frame, EFFORT)
