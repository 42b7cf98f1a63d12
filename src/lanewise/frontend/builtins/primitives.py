"""The instructions behind the math library's primitives. `library/primitives.py` says what each one means."""

from __future__ import annotations

from functools import partial
from types import FunctionType

from lanewise.analysis.branch_weights import UNLIKELY_WEIGHTS
from lanewise.frontend import floats
from lanewise.frontend.builtins.table import implements
from lanewise.frontend.emitter import Emitter
from lanewise.frontend.scalars import Scalar, constant, convert, number, type_of
from lanewise.frontend.tuples import Tuple
from lanewise.frontend.values import Known, Value
from lanewise.ir import ops
from lanewise.ir import values as ir
from lanewise.ir.instructions import Function
from lanewise.ir.types import I64, I128
from lanewise.library import primitives
from lanewise.library.constants import DOUBLE, SINGLE
from lanewise.numeric.kinds import FLOAT32, FLOAT64, UINT32, UINT64

_lifted_formats: dict[int, Value] = {}


@implements(primitives.format_of)
def _format_of(e: Emitter, x: Scalar) -> Value:
    width = x.kind.bits
    if width not in _lifted_formats:
        _lifted_formats[width] = e.lift(SINGLE if width == 32 else DOUBLE)
    return _lifted_formats[width]


@implements(primitives.has_fma)
def _has_fma(e: Emitter) -> Value:
    return constant(e.has_fma)


@implements(primitives.multiply_add)
def _multiply_add(e: Emitter, a: Scalar, b: Scalar, c: Scalar) -> Scalar:
    """Not `llvm.fmuladd`, which might be fused in one place and not in another."""
    left, right, addend = a.ir, convert(e, b, a.kind).ir, convert(e, c, a.kind).ir
    if e.has_fma:
        return Scalar(a.kind, e.apply(ops.FMA, left, right, addend))
    return Scalar(a.kind, e.apply(ops.FADD, e.apply(ops.FMUL, left, right), addend))


@implements(primitives.multiply_high)
def _multiply_high(e: Emitter, a: Scalar, b: Scalar) -> Value:
    product = e.apply(ops.MUL, e.cast(ops.ZEXT, a.ir, I128), e.cast(ops.ZEXT, b.ir, I128))
    return Scalar(UINT64, e.cast(ops.TRUNC, e.apply(ops.LSHR, product, ir.const_int(I128, 64)), I64))


@implements(primitives.to_bits, primitives.from_bits)
def _reinterpret(e: Emitter, x: Scalar) -> Value:
    kind = {FLOAT32: UINT32, FLOAT64: UINT64, UINT32: FLOAT32, UINT64: FLOAT64}[x.kind]
    return Scalar(kind, e.cast(ops.BITCAST, x.ir, type_of(kind)))


@implements(primitives.select)
def _select(e: Emitter, condition: Value, if_true: Scalar, if_false: Scalar) -> Value:
    kind = if_false.kind if if_true.kind.is_python else if_true.kind
    return Scalar(kind, e.pick(condition.truth(e), convert(e, if_true, kind).ir, convert(e, if_false, kind).ir))


@implements(primitives.unlikely)
def _unlikely(e: Emitter, condition: Scalar) -> Value:
    e.branch_weights[condition.ir] = UNLIKELY_WEIGHTS
    return condition


@implements(primitives.add_series)
def _add_series(e: Emitter, addend: Scalar, factor: Scalar, x: Scalar, coefficients: Tuple) -> Value:
    terms = [convert(e, number(e, item), x.kind) for item in coefficients.items]
    multiply = partial(floats.arithmetic, e, ops.FMUL)
    return primitives.evaluate_series(addend, factor, x, terms, multiply, partial(_multiply_add, e))


@implements(primitives.table_word)
def _table_word(e: Emitter, table: Tuple, index: Scalar) -> Value:
    variable = e.table([ir.const_int(I64, number(e, item).low) for item in table.items])
    return Scalar(UINT64, e.load(I64, e.gep(I64, variable, index.ir), 8))


@implements(primitives.out_of_line)
def out_of_line(e: Emitter, callee: Known, *arguments: Scalar) -> Scalar:
    assert isinstance(callee.value, FunctionType)
    result = arguments[0]
    name = f"lanewise.{callee.value.__name__.lstrip('_')}.{result.kind}"
    function = e.module.functions.get(name) or _define(e, name, callee.value, arguments)
    return Scalar(result.kind, e.call(result.ir.type, function, *(argument.ir for argument in arguments)))


def _define(e: Emitter, name: str, source: FunctionType, examples: tuple[Scalar, ...]) -> Function:
    parameters = [ir.Argument(example.ir.type) for example in examples]
    function = e.module.add(Function(name, parameters[0].type, parameters))
    function.linkage = "internal"
    function.reads = function.writes = False
    function.attributes.update(dict.fromkeys(("cold", "noinline", "speculatable")))
    caller = e.block
    e.move_to(function.add_block("entry"))
    arguments = [Scalar(example.kind, parameter) for example, parameter in zip(examples, parameters, strict=True)]
    e.ret(number(e, e.inline(source, *arguments)).ir)
    e.move_to(caller)
    return function
