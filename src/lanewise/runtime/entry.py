"""Generates the function through which CPython calls one specialization, with no Python code in between."""

from __future__ import annotations

from collections.abc import Sequence

from lanewise.backends.llvm.frame import ALLOCATE, EFFORT, INTERRUPTED, POLL, VALUES_OFFSET, WORD
from lanewise.frontend.translation import RECURSION_LIMIT, Translation
from lanewise.ir import ops
from lanewise.ir.builder import i64
from lanewise.ir.instructions import Block
from lanewise.ir.types import I32, I64, PTR, VOID
from lanewise.ir.values import FALSE, Value, null
from lanewise.numeric.kinds import Kind
from lanewise.runtime import cpython, guards
from lanewise.runtime.boxing import Boxer, result_words
from lanewise.runtime.calls import ENTRY, EntryState
from lanewise.runtime.overlap import apart
from lanewise.runtime.unboxing import Objects, Unboxer
from lanewise.runtime.vectorcall import Vectorcall
from lanewise.runtime.workload import ShortCall

_NEVER_DUE = -1 << 30  # an effort that spares a short call from looking for signals


def add_entry(
    translation: Translation, kinds: Sequence[Kind], frame_words: int, short: ShortCall | None, overlapping: bool
) -> None:
    """The translation's function must have been lowered. Unless `overlapping`, it counts on arrays being apart."""
    code = Vectorcall(translation.module, ENTRY)
    objects = Objects(code)
    miss = code.new_block("miss")
    with code.inside(miss):
        code.hand_over(EntryState.NEXT)

    code.require(code.op(ops.AND, code.test("eq", code.given, len(kinds)), code.test("eq", code.keywords, 0)), miss)
    unboxer = Unboxer(code, objects, miss, translation.unused_fields)
    for index, kind in enumerate(kinds):
        unboxer.unbox(code.get(PTR, code.values, WORD * index), kind)
    captured = [capture.kind for capture in translation.captures if capture.kind is not None]
    table = _test_guards(code, len(captured), miss)
    held = [code.get(PTR, table, WORD * (guards.WORDS * index + guards.VALUE)) for index in range(len(captured))]
    for value, kind in zip(held, captured, strict=True):
        unboxer.unbox(value, kind)
    cells = None
    if translation.cells:
        from lanewise.runtime.records import Cells

        cells = Cells(code, translation.cells, unboxer.instances)
    conditions = [] if overlapping else [*apart(code, unboxer.arrays, translation.written)]
    conditions += cells.apart() if cells and not overlapping else ()
    if conditions:
        with code.when(code.invert(code.fold(ops.AND, conditions)), rarely=True):
            code.hand_over(EntryState.OVERLAPPING)

    held += unboxer.borrowed
    for value in held:  # another thread may rebind it while the kernel runs
        code.invoke(VOID, "Py_IncRef", value)
    frame, parts = code.stack(frame_words), code.stack(result_words(translation.result))
    code.clear(frame, VALUES_OFFSET)
    result, failed, done = code.spill([null()]), code.new_block("failed"), code.new_block("done")
    if unboxer.lists:
        from lanewise.runtime.lists import copy_in

        copy_in(unboxer.lists, translation.lists, frame, failed)
    if translation.callees:
        limit = code.resize(code.invoke(I32, "Py_GetRecursionLimit"), I64, signed=True)
        code.put(limit, translation.module.variables[RECURSION_LIMIT])
    status = _run(
        code, translation, [*unboxer.parts, *(cells.arguments(overlapping) if cells else ()), parts, frame], short
    )

    if cells:
        code.require(cells.assign_fields(objects, frame, unboxer.arrays), failed)
    for given, kind in zip(unboxer.lists, translation.lists, strict=True):
        given.copy_back(kind, frame, failed)
    with code.when(code.test("ne", status, 0), rarely=True):
        with code.when(code.test("ne", status, INTERRUPTED)):
            _raise(code, status, frame)
        code.jump(done)
    Boxer(code, objects, frame, unboxer.arrays, failed).box(parts, translation.result, result)
    code.continue_in(done)
    with code.inside(failed):
        code.invoke(VOID, "Py_DecRef", code.get(PTR, result))
        code.put(null(), result)
        code.jump(done)
    if ALLOCATE in translation.module.functions:
        from lanewise.runtime.heap import RELEASE

        code.invoke(VOID, RELEASE, frame)
    for value in held:
        code.invoke(VOID, "Py_DecRef", value)
    code.ret(code.get(PTR, result))


def _test_guards(code: Vectorcall, followers: int, miss: Block) -> Value:
    """Goes to `miss` if a captured constant has changed. Returns the table, which `guards` describes."""
    table = code.state_pointer(EntryState.GUARDS)
    with code.counting(code.state_word(EntryState.GUARD_COUNT)) as index:
        guard = code.word(table, code.op(ops.MUL, index, guards.WORDS))

        def field(number: int) -> Value:
            return code.get(PTR, guard, WORD * number)

        watched = code.get(PTR, field(guards.WATCHED))
        changed = code.test("ne", watched, field(guards.SEEN))
        if not cpython.dicts_have_versions():
            changed = code.op(ops.OR, changed, code.test("ne", field(guards.DICT), 0))
        with code.when(changed, rarely=True):
            current = code.spill([watched])
            with code.when(code.test("ne", field(guards.DICT), 0)):
                code.put(code.invoke(PTR, "PyDict_GetItem", field(guards.DICT), field(guards.KEY)), current)
            value = code.get(PTR, current)
            if followers:
                with code.when(code.op(ops.AND, code.test("ult", index, followers), code.test("ne", value, 0))):
                    code.put(value, guard, WORD * guards.VALUE)
            code.require(code.test("eq", value, field(guards.VALUE)), miss)
            code.put(watched, guard, WORD * guards.SEEN)
    return table


def _run(code: Vectorcall, translation: Translation, arguments: list[Value], short: ShortCall | None) -> Value:
    """Calls the kernel, letting other threads run unless it will soon be back."""
    if short is not None and POLL in code.module.functions:
        code.put(_NEVER_DUE, arguments[-1], EFFORT)
    if short is not None and not short.arguments:
        return code.call(I32, translation.function, *arguments)
    thread = code.spill([null()])
    if short is None:
        code.put(code.invoke(PTR, "PyEval_SaveThread"), thread)
    else:
        sizes = [code.apply(ops.ABS, code.resize(arguments[index], I64, True), FALSE) for index in short.arguments]
        with code.when(code.test("uge", code.fold(ops.OR, sizes), i64(short.limit))):
            code.put(0, arguments[-1], EFFORT)
            code.put(code.invoke(PTR, "PyEval_SaveThread"), thread)
    status = code.call(I32, translation.function, *arguments)
    with code.when(code.test("ne", code.get(PTR, thread), 0)):
        code.invoke(VOID, "PyEval_RestoreThread", code.get(PTR, thread))
    return status


def _raise(code: Vectorcall, status: Value, frame: Value) -> None:
    """Python makes the exception, but it is raised from here so that the traceback has no frame of ours."""
    exception = code.call_python(code.state_pointer(EntryState.EXCEPTION), "in", status, frame)
    with code.when(code.test("ne", exception, 0)):
        code.invoke(VOID, "PyErr_SetObject", code.get(PTR, exception, cpython.TYPE), exception)
        code.invoke(VOID, "Py_DecRef", exception)
