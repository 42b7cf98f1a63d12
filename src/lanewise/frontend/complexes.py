"""Complex numbers, Python's and NumPy's: how they are held, converted and stored, and how they meet."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NoReturn

from lanewise.frontend import floats
from lanewise.frontend.arrays import Array, Memory, NumberElement
from lanewise.frontend.emitter import Emitter, truth_constant
from lanewise.frontend.promotion import meeting
from lanewise.frontend.scalars import NotReal, Scalar, ScalarForm, constant, convert, number, type_of
from lanewise.frontend.values import Form, Method, Value
from lanewise.ir import ops, types
from lanewise.ir import values as ir
from lanewise.ir.instructions import Instr
from lanewise.ir.types import Type
from lanewise.numeric.kinds import (
    COMPLEX,
    COMPLEX64,
    COMPLEX128,
    FLOAT,
    FLOAT32,
    FLOAT64,
    Kind,
    ScalarKind,
)

PART_KINDS = {COMPLEX: FLOAT, COMPLEX64: FLOAT32, COMPLEX128: FLOAT64}


class Complex(Scalar):
    """A pair of floats. It has no `ir` and no bounds, so an operation that ignores a part can't compile by mistake."""

    __slots__ = ("imag", "real")

    def __init__(self, kind: ScalarKind, real: Scalar, imag: Scalar) -> None:
        self.kind = kind
        self.real = real
        self.imag = imag
        self.narrow = self.wrapped = self.constant = None
        if real.constant is not None and imag.constant is not None:
            self.constant = kind.cls(complex(real.constant, imag.constant))

    def __getattr__(self, name: str) -> NoReturn:
        raise NotReal(name)

    def form(self, e: Emitter) -> Form:
        return ComplexForm((self.kind,))

    def truth(self, e: Emitter) -> ir.Value:
        if self.constant is not None:
            return truth_constant(bool(self.constant))
        return e.either(self.real.truth(e), self.imag.truth(e))

    def attribute(self, e: Emitter, name: str) -> Value | None:
        if name == "conjugate" or (name == "conj" and not self.kind.is_python):
            return Method(name, conjugate, self)
        return {"real": self.real, "imag": self.imag}.get(name)


def conjugate(e: Emitter, z: Complex) -> Complex:
    return Complex(z.kind, z.real, floats.applied(e, ops.FNEG, z.imag))


def from_parts(e: Emitter, kind: ScalarKind, real: Value, imag: Value) -> Complex:
    return Complex(kind, *(convert(e, number(e, part), PART_KINDS[kind]) for part in (real, imag)))


def as_complex(e: Emitter, x: Scalar, kind: ScalarKind) -> Complex:
    """`convert`, where either side is complex."""
    if not kind.is_complex:
        raise e.error(f"converting {x.kind} to {kind} would drop its imaginary part", fix="take .real or abs(...)")
    if isinstance(x, Complex):
        return x if x.kind is kind else from_parts(e, kind, x.real, x.imag)
    return from_parts(e, kind, x, constant(0.0))


def packed(e: Emitter, z: Complex) -> ir.Value:
    """One integer with the bits that the number has in memory. That is how arguments and results are passed."""
    whole, half = type_of(z.kind), types.integer(z.kind.bits // 2)
    low, high = (e.cast(ops.ZEXT, e.cast(ops.BITCAST, part.ir, half), whole) for part in (z.real, z.imag))
    return e.apply(ops.OR, low, e.apply(ops.SHL, high, ir.const_int(whole, half.bits)))


def unpacked(e: Emitter, kind: ScalarKind, bits: ir.Value) -> Complex:
    part = PART_KINDS[kind]
    if isinstance(bits, Instr) and bits.op is ops.OR:  # `packed` made it, and that work can be left unused
        sources = [_packed_float(half) for half in bits.operands]
    else:
        halves = bits, e.apply(ops.LSHR, bits, ir.const_int(bits.type, part.bits))
        sources = [e.cast(ops.BITCAST, e.resize(x, types.integer(part.bits), False), type_of(part)) for x in halves]
    return Complex(kind, Scalar(part, sources[0]), Scalar(part, sources[1]))


def _packed_float(half: ir.Value) -> ir.Value:
    while isinstance(half, Instr) and isinstance(half.type, types.IntType):
        half = half.operands[0]
    return half


def part_views(array: Array) -> list[Array]:
    """`a.real` and `a.imag`. To the IR the parts are a last axis of two floats, so their accesses are interleaved."""
    assert isinstance(array.element, NumberElement)
    kind, memory = PART_KINDS[array.element.kind], array.memory
    extents, strides = [*memory.extents, constant(2)], [*memory.strides, constant(kind.itemsize)]
    floats_in = Memory(memory.base, extents, strides, "strided", memory.owner, memory.writable, memory.disjoint)
    return [Array(NumberElement(kind), floats_in, array.axes, [*array.origin, constant(part)]) for part in (0, 1)]


def load(e: Emitter, array: Array, kind: ScalarKind, indices: Sequence[Scalar]) -> Complex:
    return from_parts(e, kind, *(view.load(e, indices) for view in part_views(array)))


def store(e: Emitter, array: Array, kind: ScalarKind, indices: Sequence[Scalar], bits: ir.Value) -> None:
    z = unpacked(e, kind, bits)
    for view, part in zip(part_views(array), (z.real, z.imag), strict=True):
        view.store(e, indices, part.ir)


class ComplexForm(Form):
    """A complex number of the kind that `kinds` meet in, as two floats."""

    __slots__ = ("kinds", "number")

    def __init__(self, kinds: tuple[ScalarKind, ...]) -> None:
        self.kinds = kinds
        self.number = meeting(kinds) or COMPLEX128

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ComplexForm) and self.number is other.number

    def kind(self, e: Emitter) -> Kind:
        return self.number

    def as_result(self) -> Form:
        return PackedForm(self.kinds)

    def types(self) -> list[Type]:
        return [type_of(PART_KINDS[self.number])] * 2

    def meet(self, e: Emitter, other: Form) -> Form | None:
        if not isinstance(other, ComplexForm | ScalarForm):
            return None
        return ComplexForm(tuple(dict.fromkeys(self.kinds + other.kinds)))

    def pack(self, e: Emitter, value: Value) -> list[ir.Value]:
        z = as_complex(e, number(e, value), self.number)
        return [z.real.ir, z.imag.ir]

    def unpack(self, e: Emitter, parts: Iterator[ir.Value]) -> Value:
        kind = PART_KINDS[self.number]
        return Complex(self.number, Scalar(kind, next(parts)), Scalar(kind, next(parts)))


class PackedForm(ComplexForm):
    __slots__ = ()

    def types(self) -> list[Type]:
        return [type_of(self.number)]

    def pack(self, e: Emitter, value: Value) -> list[ir.Value]:
        return [packed(e, as_complex(e, number(e, value), self.number))]

    def unpack(self, e: Emitter, parts: Iterator[ir.Value]) -> Value:
        return unpacked(e, self.number, next(parts))
