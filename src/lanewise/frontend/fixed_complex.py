"""Complex fixed point in kernels: a pair of real values, which is one word only in memory."""

from __future__ import annotations

from collections.abc import Iterator

from lanewise.fixed import complexes
from lanewise.fixed.emitter import Scaled
from lanewise.fixed.ir_domain import IrDomain
from lanewise.frontend import operators
from lanewise.frontend.complexes import Complex
from lanewise.frontend.emitter import Emitter
from lanewise.frontend.fixed_values import SAME_FORMAT, FixedForm, FixedValue, quantized, reporting
from lanewise.frontend.scalars import Scalar, ScalarForm, boolean, constant
from lanewise.frontend.values import Form, Method, Value
from lanewise.ir import types
from lanewise.ir import values as ir
from lanewise.numeric.fixed_format import Format, complex_format, part_of
from lanewise.numeric.fixed_objects import fixed_kind
from lanewise.numeric.kinds import BOOL, BOOL_, Kind


class ComplexValue(Value):
    """Its parts have one format, and agree in all else that is known of them."""

    __slots__ = ("imag", "real")

    def __init__(self, real: FixedValue, imag: FixedValue) -> None:
        self.real = real
        self.imag = imag

    @property
    def spec(self) -> Format:
        return complex_format(self.real.spec)

    def describe(self) -> str:
        return f"a {self.spec} value"

    def form(self, e: Emitter) -> Form:
        return ComplexForm(self.real.form(e))

    def word(self, e: Emitter) -> ir.Value:
        spec = self.spec
        return complexes.pack(IrDomain(e), spec, self.real.number.raw, self.imag.number.raw).at(spec.storage_bits)

    def truth(self, e: Emitter) -> ir.Value:
        return e.either(self.real.truth(e), self.imag.truth(e))

    def attribute(self, e: Emitter, name: str) -> Value | None:
        if name == "format":
            from lanewise.frontend.fixed import FormatValue

            self.real.require_certainty(e, SAME_FORMAT, "`.format`")
            return FormatValue(self.spec)
        if name == "conjugate":
            return Method(name, lambda e: self._signed(e, "+", "-"))
        return {"real": self.real, "imag": self.imag}.get(name)

    def unary(self, e: Emitter, operator: str) -> Value | None:
        if operator == "abs":
            raise e.error("the magnitude of a complex value isn't exact", "use z.real**2 + z.imag**2, or CORDIC")
        return self._signed(e, operator, operator) if operator in ("+", "-") else None

    def _signed(self, e: Emitter, real_sign: str, imag_sign: str) -> Value:
        return _paired(e, operators.unary(e, real_sign, self.real), operators.unary(e, imag_sign, self.imag))

    def binary(self, e: Emitter, operator: str, other: Value, reflected: bool) -> Value | None:
        theirs = _parts_of(other)
        if theirs is None:
            return None
        if operator in ("==", "!="):
            pairs = (self.real, theirs[0]), (self.imag, theirs[1] or constant(0))
            equal = e.both(*(operators.binary(e, "==", *pair).truth(e) for pair in pairs))
            return boolean(BOOL_ if e.in_library else BOOL, equal if operator == "==" else e.negation(equal))
        mine: complexes.Pair[Value] = self.real, self.imag
        left, right = (theirs, mine) if reflected else (mine, theirs)
        parts = complexes.combine(lambda *step: operators.binary(e, *step), constant(0), operator, left, right)
        return None if parts is None else _paired(e, *parts)

    def add_to_sum(self, e: Emitter, total: Value, overflow: str) -> Value:
        real, imag = _parts_of(total) or (total, None)
        return _paired(
            e, self.real.add_to_sum(e, real, overflow), self.imag.add_to_sum(e, imag or constant(0), overflow)
        )

    def augmented(self, e: Emitter, operator: str, other: Value) -> Value | None:
        if operator in ("<<", ">>"):
            return None
        self.real.require_one_format(e, operator)
        result = self.binary(e, operator, other, False)
        return quantized_complex(e, result, self.spec) if result and self.real.number.declared else result


def _parts_of(value: Value) -> complexes.Pair[Value] | None:
    if isinstance(value, ComplexValue | Complex):
        return value.real, value.imag
    return (value, None) if isinstance(value, FixedValue | Scalar) else None


def _paired(e: Emitter, real: Value, imag: Value) -> ComplexValue:
    assert isinstance(real, FixedValue) and isinstance(imag, FixedValue)
    with reporting(e):
        spec, *raws = complexes.aligned(real.number, imag.number)
    part, certainty = part_of(spec), min(real.certainty, imag.certainty)
    is_declared = real.number.declared and imag.number.declared and real.spec is imag.spec is part
    return ComplexValue(*(FixedValue(Scaled(part, raw, is_declared), certainty) for raw in raws))


def quantized_complex(e: Emitter, value: Value, target: Format, imag: Value | None = None) -> ComplexValue:
    """`fmt(value)`, or `fmt(value, imag)` from two real values."""
    if imag is None:
        value, imag = _parts_of(value) or (value, None)
    return ComplexValue(*(quantized(e, side, part_of(target)) for side in (value, imag or constant(0))))


def from_word(e: Emitter, word: ir.Value | int, spec: Format, is_declared: bool) -> ComplexValue:
    domain = IrDomain(e)
    # Read as signed, the imaginary part comes out of one arithmetic shift.
    bits = domain.constant(word) if isinstance(word, int) else domain.read(word, True)
    parts = complexes.unpack(domain, spec, bits)
    return ComplexValue(*(FixedValue(Scaled(part_of(spec), raw, is_declared)) for raw in parts))


class ComplexForm(Form):
    """The two parts, each in the form `part`."""

    __slots__ = ("part",)

    def __init__(self, part: FixedForm) -> None:
        self.part = part

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ComplexForm) and self.part == other.part

    def kind(self, e: Emitter) -> Kind:
        return fixed_kind(complex_format(self.part.spec), self.part.declared)

    def types(self) -> list[types.Type]:
        return self.part.types() * 2

    def as_result(self) -> Form:
        return WordForm(self.part)

    def meet(self, e: Emitter, other: Form) -> Form | None:
        if isinstance(other, ComplexForm | ScalarForm):
            met = self.part.meet(e, other.part if isinstance(other, ComplexForm) else other)
            return None if met is None else ComplexForm(met)
        return None

    def unsettled(self, e: Emitter, name: str) -> Exception:
        return self.part.unsettled(e, name)

    def pack(self, e: Emitter, value: Value) -> list[ir.Value]:
        real, imag = _parts_of(value) or (value, None)
        return self.part.pack(e, real) + self.part.pack(e, imag or constant(0))

    def unpack(self, e: Emitter, parts: Iterator[ir.Value]) -> Value:
        return ComplexValue(self.part.unpack(e, parts), self.part.unpack(e, parts))


class WordForm(ComplexForm):
    """As an argument or a result, the parts share one word."""

    __slots__ = ()

    def types(self) -> list[types.Type]:
        return [types.integer(complex_format(self.part.spec).storage_bits)]

    def pack(self, e: Emitter, value: Value) -> list[ir.Value]:
        parts = iter(super().pack(e, value))
        return [ComplexValue(self.part.unpack(e, parts), self.part.unpack(e, parts)).word(e)]

    def unpack(self, e: Emitter, parts: Iterator[ir.Value]) -> Value:
        return from_word(e, next(parts), complex_format(self.part.spec), self.part.declared)
