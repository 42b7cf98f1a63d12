"""Native code that NumPy calls on behalf of our ufuncs. One copy serves them all."""

from __future__ import annotations

from lanewise.backends.llvm.frame import WORD
from lanewise.ir import ops
from lanewise.ir.builder import i64
from lanewise.ir.instructions import Module
from lanewise.ir.types import I8, I32, I64, PTR, VOID, array
from lanewise.ir.values import Value, const_int, null, zero
from lanewise.runtime import cpython
from lanewise.runtime.glue import Glue
from lanewise.runtime.ufunc_api import (
    CALL,
    IDENTITY,
    INITIAL,
    KERNEL,
    LOOP,
    NUMPY_CALL,
    PROMOTE,
    PROMOTER,
    REDIRECT,
    Context,
    Ufunc,
)
from lanewise.runtime.vectorcall import Vectorcall

_MOST_OPERANDS = _MOST_AXES = 64  # NumPy's own limits
_FLOAT_FLAGS = 0x1F  # holds invalid, division by zero, overflow and underflow, on x86 and on Arm


def build(module: Module) -> None:
    _loop(module)
    _promoter(module)
    _initial(module)
    _call(module)


def _attached(code: Glue, ufunc: Value, index: int) -> Value:
    return code.get(PTR, code.get(PTR, ufunc, Ufunc.obj.offset), cpython.ITEMS + WORD * index)


def _int_at(code: Glue, base: Value, index: Value) -> Value:
    return code.resize(code.get(I32, code.gep(I32, base, index)), I64, signed=True)


def _return_status(code: Glue, failed: Value, success: int = 0) -> None:
    code.ret(code.select(failed, const_int(I32, -1), const_int(I32, success)))


def _loop(module: Module) -> None:
    """Wraps each operand's stretch of memory in an ndarray and calls a kernel, which then specializes as usual.

    The first axis is the one to loop over. An input that is the same all along it goes without. One that is also the
    last output is passed as None, so that working in place doesn't count as an overlap. If that output is where
    `reduce` gathers the second input, it too goes without the axis.
    """
    code = Glue(module, LOOP, I32, context=PTR, data=PTR, sizes=PTR, steps=PTR, unused=PTR)
    context, data, sizes, steps, _ = code.arguments
    ufunc, dtypes = code.get(PTR, context, Context.caller.offset), code.get(PTR, context, Context.descriptors.offset)
    inputs, count = (_int_at(code, code.at(ufunc, field.offset), i64(0)) for field in (Ufunc.nin, Ufunc.nargs))
    operands, shape, strides = code.stack(_MOST_OPERANDS), code.stack(_MOST_AXES + 1), code.stack(_MOST_AXES + 1)
    length, core_axes, made, result = code.get(I64, sizes), code.spill([0]), code.spill([0]), code.spill([null()])
    done = code.new_block("done")
    has_core_axes = code.test("ne", code.get(I32, ufunc, Ufunc.core_enabled.offset), 0)

    spares = code.variable("lanewise_ufunc_spares", zero(array(PTR, _MOST_OPERANDS)))

    def keep(operand: Value, reference: Value) -> None:
        code.put(reference, code.word(operands, operand))
        code.put(code.op(ops.ADD, operand, 1), made)

    with code.counting(count) as operand:
        is_input, last, kept = code.test("ult", operand, inputs), code.op(ops.SUB, count, 1), code.new_block()
        alike = [
            code.test("eq", *(code.get(I64, code.word(row, at)) for at in (operand, last)))
            for row in (data, steps, dtypes)
        ]
        with code.when(code.fold(ops.AND, [is_input, code.invert(has_core_axes), *alike])):
            code.invoke(VOID, "Py_IncRef", code.symbol("_Py_NoneStruct"))
            keep(operand, code.symbol("_Py_NoneStruct"))
            code.jump(kept)
        step, rank = code.get(I64, code.word(steps, operand)), code.spill([0])
        code.put(length, shape)
        code.put(step, strides)
        with code.when(has_core_axes):
            code.put(_int_at(code, code.get(PTR, ufunc, Ufunc.core_num_dims.offset), operand), rank)
        with code.counting(code.get(I64, rank)) as axis:
            position = code.get(I64, core_axes)
            dimension = _int_at(code, code.get(PTR, ufunc, Ufunc.core_dim_ixs.offset), position)
            code.put(code.get(I64, code.word(sizes, dimension), WORD), code.word(shape, axis), WORD)
            code.put(code.get(I64, code.word(code.word(steps, count), position)), code.word(strides, axis), WORD)
            code.put(code.op(ops.ADD, position, 1), core_axes)
        may_be_fixed = code.spill([code.resize(is_input, I64, signed=False)])
        with code.when(code.op(ops.AND, code.test("eq", operand, 2), code.test("eq", last, 2))):
            is_in_place = code.test("eq", code.get(PTR, operands), code.symbol("_Py_NoneStruct"))
            is_gathering = code.op(ops.AND, is_in_place, code.test("ne", code.get(I64, steps, WORD), 0))
            code.put(code.resize(is_gathering, I64, signed=False), may_be_fixed)
        is_still = code.op(ops.AND, code.test("eq", step, 0), code.test("ugt", length, 1))
        is_fixed = code.op(ops.AND, is_still, code.test("ne", code.get(I64, may_be_fixed), 0))
        skipped = code.resize(is_fixed, I64, signed=False)
        axes = code.op(ops.SUB, code.op(ops.ADD, code.get(I64, rank), 1), skipped)
        wrapper = _wrapped(
            code,
            code.word(spares, operand),
            code.get(PTR, code.word(dtypes, operand)),
            axes,
            code.word(shape, skipped),
            code.word(strides, skipped),
            code.get(PTR, code.word(data, operand)),
            code.select(is_input, const_int(I32, 0), const_int(I32, cpython.WRITABLE)),
        )
        code.require(code.test("ne", wrapper, 0), done)
        keep(operand, wrapper)
        code.continue_in(kept)
    code.put(code.invoke(PTR, "PyObject_Vectorcall", _attached(code, ufunc, KERNEL), operands, count, null()), result)
    code.continue_in(done)
    with code.counting(code.get(I64, made)) as operand:
        _set_aside(code, code.word(spares, operand), code.get(PTR, code.word(operands, operand)))
    code.invoke(VOID, "Py_DecRef", code.get(PTR, result))
    # NumPy would warn of these, though they may come from a lane or a branch that the source never computes.
    raised = code.invoke(I32, "fetestexcept", const_int(I32, _FLOAT_FLAGS))
    with code.when(code.test("ne", raised, 0)):
        code.invoke(I32, "feclearexcept", raised)
    _return_status(code, code.test("eq", code.get(PTR, result), 0))


def _wrapped(
    code: Glue, spare: Value, dtype: Value, rank: Value, shape: Value, strides: Value, data: Value, flags: Value
) -> Value:
    """A new reference to an ndarray, or null. Making one costs more than a short loop, so a spare one is reused."""
    old, result = code.get(PTR, spare), code.stack(1)
    unfit, done = code.new_block("unfit"), code.new_block("wrapped")
    code.require(code.test("ne", old, 0), unfit)
    code.require(code.test("eq", code.get(PTR, old, cpython.ARRAY_DTYPE), dtype), unfit)
    code.require(code.test("eq", _int_at(code, code.at(old, cpython.ARRAY_RANK), i64(0)), rank), unfit)
    code.put(null(), spare)
    code.put(data, old, cpython.ARRAY_DATA)
    changes = code.spill([code.resize(code.op(ops.XOR, code.get(I32, old, cpython.ARRAY_FLAGS), flags), I64, False)])
    code.put(code.op(ops.AND, code.get(I64, changes), cpython.WRITABLE), changes)
    with code.counting(rank) as axis:
        for field, wanted in ((cpython.ARRAY_SHAPE, shape), (cpython.ARRAY_STRIDES, strides)):
            place, number = code.word(code.get(PTR, old, field), axis), code.get(I64, code.word(wanted, axis))
            code.put(code.op(ops.OR, code.get(I64, changes), code.op(ops.XOR, code.get(I64, place), number)), changes)
            code.put(number, place)
    with code.when(code.test("ne", code.get(I64, changes), 0)):
        code.put(flags, old, cpython.ARRAY_FLAGS)
        code.invoke(VOID, "PyArray_UpdateFlags", old, const_int(I32, cpython.C_CONTIGUOUS | cpython.F_CONTIGUOUS))
    code.put(old, result)
    code.jump(done)
    code.move_to(unfit)
    code.put(code.new_ndarray(dtype, rank, shape, strides, data, flags), result)
    code.continue_in(done)
    return code.get(PTR, result)


def _set_aside(code: Glue, spare: Value, used: Value) -> None:
    """Gives up a reference. If it is the last one, the array becomes the spare, which nothing else can reach."""
    is_last = code.test("eq", code.get(I64, used, cpython.REFERENCES), 1)
    old = code.get(PTR, spare)
    code.put(code.select(is_last, used, old), spare)
    code.invoke(VOID, "Py_DecRef", code.select(is_last, old, used))


def _call(module: Module) -> None:
    """Stands in for NumPy's own entry point."""
    code = Vectorcall(module, CALL)
    ufunc, *rest = code.arguments
    numpy_call = code.invoke(PTR, "PyLong_AsVoidPtr", _attached(code, ufunc, NUMPY_CALL))
    inputs = _int_at(code, code.at(ufunc, Ufunc.nin.offset), i64(0))
    with code.when(code.op(ops.AND, code.test("ule", code.given, inputs), code.test("eq", code.keywords, 0))):
        code.ret(code.call(PTR, numpy_call, ufunc, *rest))
    other = code.invoke(PTR, "PyObject_Vectorcall", _attached(code, ufunc, REDIRECT), *rest)
    with code.when(code.test("eq", other, 0)):
        code.ret(null())
    taker = code.select(code.test("eq", other, code.symbol("_Py_NoneStruct")), ufunc, other)
    result = code.call(PTR, numpy_call, taker, *rest)
    code.invoke(VOID, "Py_DecRef", other)
    code.ret(result)


def _promoter(module: Module) -> None:
    """Leaves the choice of types to Python. A ctypes callback would lose its exceptions."""
    code = Glue(module, PROMOTER, I32, ufunc=PTR, given=PTR, required=PTR, chosen=PTR)
    result = code.call_python(_attached(code, code.arguments[0], PROMOTE), "Onnn", *code.arguments)
    code.invoke(VOID, "Py_DecRef", result)
    _return_status(code, code.test("eq", result, 0))


def _initial(module: Module) -> None:
    """The value that a reduction starts from."""
    code = Glue(module, INITIAL, I32, context=PTR, is_empty=I8, destination=PTR)
    context, _, destination = code.arguments
    dtype = code.get(PTR, code.get(PTR, context, Context.descriptors.offset))
    identity = _attached(code, code.get(PTR, context, Context.caller.offset), IDENTITY)
    _return_status(code, code.test("slt", code.invoke(I32, "PyArray_Pack", dtype, destination, identity), 0), success=1)
