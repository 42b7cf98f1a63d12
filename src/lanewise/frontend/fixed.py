"""How fixed point enters a kernel: formats, constants, arguments and array elements, with their methods."""

from __future__ import annotations

from collections.abc import Iterator

from lanewise.fixed.complexes import checked_complex_format
from lanewise.fixed.emitter import Scaled
from lanewise.fixed.ir_domain import IrDomain
from lanewise.frontend import allocation
from lanewise.frontend.arrays import ArrayLike, Element
from lanewise.frontend.elementwise import mapped
from lanewise.frontend.emitter import Emitter
from lanewise.frontend.fixed_complex import ComplexValue, WordForm, from_word, quantized_complex
from lanewise.frontend.fixed_values import (
    SAME_FORMAT,
    SAME_SCALE,
    FixedForm,
    FixedValue,
    bounded_int,
    constant_int,
    declared,
    fixed_emitter,
    operand,
    python_int,
    quantized,
    reporting,
)
from lanewise.frontend.scalars import integer
from lanewise.frontend.tuples import Tuple
from lanewise.frontend.values import Form, Handler, Known, Method, Value
from lanewise.ir import types
from lanewise.ir import values as ir
from lanewise.numeric import fixed_numpy
from lanewise.numeric.fixed_format import Format, part_of
from lanewise.numeric.fixed_objects import FormatObject, ScalarObject, fixed_kind
from lanewise.numeric.kinds import FixedKind


def lift(e: Emitter, value: object) -> Value | None:
    if isinstance(value, FormatObject):
        return FormatValue(value.spec)
    if isinstance(value, ScalarObject) and value.spec.part:
        return from_word(e, value.raw, value.spec, value.declared)
    if isinstance(value, ScalarObject):
        return FixedValue(Scaled(value.spec, IrDomain(e).constant(value.raw), value.declared))
    if isinstance(value, type) and issubclass(value, FormatObject):
        return Method(value.__name__, _make_format, value)
    if (getattr(value, "__module__", ""), getattr(value, "__name__", "")) == (
        "lanewise.fixedpoint.functions",
        "divide",
    ):
        return Method("divide", _divide)
    return None


def form_of(kind: FixedKind) -> Form:
    spec = _spec_of_kind(kind)
    return WordForm(FixedForm(spec.part, kind.declared)) if spec.part else _ArgumentForm(spec, kind.declared)


def element_of(kind: FixedKind) -> Element:
    return FixedElement(_spec_of_kind(kind), kind.declared)


def _spec_of_kind(kind: FixedKind) -> Format:
    assert isinstance(kind.format, Format)
    return kind.format


def _read(e: Emitter, bits: ir.Value, spec: Format, is_declared: bool = True) -> FixedValue:
    """Only the format's own bits count. A write through `.raw` can set others, and checks are proved from bounds."""
    domain = IrDomain(e)
    return FixedValue(Scaled(spec, domain.wrap(domain.read(bits, spec.signed), spec.width, spec.signed), is_declared))


class _ArgumentForm(FixedForm):
    __slots__ = ()

    def unpack(self, e: Emitter, parts: Iterator[ir.Value]) -> FixedValue:
        return _read(e, next(parts), self.spec, self.declared)


class FixedElement(Element):
    """Its kind says whether the array as a whole is declared. An item always is."""

    __slots__ = ("is_declared", "spec")

    def __init__(self, spec: Format, is_declared: bool = True) -> None:
        super().__init__(fixed_kind(spec, is_declared), types.integer(spec.storage_bits))
        self.spec = spec
        self.is_declared = is_declared

    def wrap(self, e: Emitter, bits: ir.Value) -> Value:
        return from_word(e, bits, self.spec, True) if self.spec.part else _read(e, bits, self.spec)

    def unwrap(self, e: Emitter, value: Value) -> ir.Value:
        if self.spec.part:
            return quantized_complex(e, value, self.spec).word(e)
        return quantized(e, value, self.spec).number.raw.at(self.spec.storage_bits)

    def cast(self, e: Emitter, value: Value) -> ir.Value:
        """A copy keeps even the least value, which a symmetric format's own rule would raise by one."""
        if isinstance(value, ComplexValue) and value.spec is self.spec:
            return value.word(e)
        if isinstance(value, FixedValue) and value.spec is self.spec:
            return value.number.raw.at(self.spec.storage_bits)
        return self.unwrap(e, value)

    def attribute(self, e: Emitter, array: ArrayLike, name: str) -> Value | None:
        if name == "format":
            return FormatValue(self.spec)
        if name in fixed_numpy.MISSING_ATTRIBUTES and not e.in_library:
            raise e.error(f"a fixed-point array has no attribute '{name}'", fixed_numpy.FIX)
        from lanewise.frontend import fixed_views

        if (found := fixed_views.attribute(e, array, self, name)) is not None:
            return found
        if name in ("astype", "to_float", "sum", "cumsum", "dot", "convolve"):
            from lanewise.frontend.fixed_arrays import METHODS

            return Method(name, METHODS[name], array)
        return None


class FormatValue(Known):
    __slots__ = ()

    value: Format

    def describe(self) -> str:
        return f"the format {self.value}"

    def call(self, e: Emitter, arguments: list[Value], keywords: dict[str, Value]) -> Value:
        handler: Handler = _quantize_complex if self.value.part else _quantize
        return Method(repr(self.value), handler, self.value).call(e, arguments, keywords)

    def attribute(self, e: Emitter, name: str) -> Value | None:
        spec = self.value
        if name in ("signed", "int_bits", "frac_bits", "width", "rounding", "overflow"):
            return e.lift(getattr(part_of(spec), name))
        if name == "part" and spec.part:
            return FormatValue(spec.part)
        if name in ("min", "max") and not spec.part:
            return FixedValue(Scaled(spec, IrDomain(e).constant(spec.low if name == "min" else spec.high), True))
        methods: dict[str, Handler] = {"zeros": _zeros, "from_raw": _from_raw, "array": _array}
        return Method(name, methods[name], spec) if name in methods else None


def _spec(e: Emitter, value: Value) -> Format:
    if not isinstance(value, FormatValue) or value.value.part:
        raise e.error(f"expected a real fixed-point format such as lw.Q(1, 15), not {value.describe()}")
    return value.value


def _quantize(e: Emitter, spec: Format, value: Value) -> Value:
    return quantized(e, value, spec)


def _quantize_complex(e: Emitter, spec: Format, value: Value, imag: Value | None = None) -> Value:
    return quantized_complex(e, value, spec, imag)


def _make_format(e: Emitter, cls: type[FormatObject], *arguments: Value, **keywords: Value) -> Value:
    if cls.__name__ == "Complex" and len(arguments) == 1 and not keywords:
        with reporting(e):
            return FormatValue(checked_complex_format(_spec(e, arguments[0])))
    positional = [e.constant_of(value) for value in arguments]
    named = {name: e.constant_of(value) for name, value in keywords.items()}
    if any(value is NotImplemented for value in (*positional, *named.values())):
        raise e.error("a format is part of a value's type, so it must be made from constants", "pass it as an argument")
    with reporting(e):
        return FormatValue(cls(*positional, **named).spec)


def exact_constant(e: Emitter, cls: type, *arguments: Value) -> Value:
    """A Fraction or a Decimal, for a format to quantize or a fixed-point value to be compared with."""
    given = [e.constant_of(value) for value in arguments]
    if any(value is NotImplemented for value in given):
        raise e.error(f"in a kernel, a {cls.__name__} must be made from constants", "use lw.divide(a, b, fmt)")
    try:
        return Known(cls(*given))
    except (ArithmeticError, TypeError, ValueError) as error:
        raise e.error(f"this {cls.__name__} can't be made: {error!r}") from None


def _zeros(e: Emitter, spec: Format, shape: Value) -> Value:
    return allocation.allocate(e, FixedElement(spec), shape, True)


def _from_raw(e: Emitter, spec: Format, bits: Value) -> Value:
    if not isinstance(bits, ArrayLike):
        return number_from_raw(e, spec, bits)
    from lanewise.frontend.fixed_views import array_from_raw

    return array_from_raw(e, spec, bits)


def number_from_raw(e: Emitter, spec: Format, bits: Value) -> Value:
    if spec.part:
        raise e.error(f"{spec}.from_raw() takes an array with I and Q along its last axis")
    return declared(fixed_emitter(e).from_raw(bounded_int(e, integer(e, bits, "raw bits")), spec))


def _array(e: Emitter, spec: Format, values: Value) -> Value:
    from lanewise.frontend.fixed_views import quantized_array

    return quantized_array(e, spec, values)


def _divide(e: Emitter, a: Value, b: Value, format: Value) -> Value:
    def quotient(*sides: Value) -> Value:
        dividend, divisor = (operand(e, side).number for side in sides)
        return declared(fixed_emitter(e).divide(dividend, divisor, _spec(e, format)))

    return mapped(e, quotient, [a, b])


def scalar_attribute(e: Emitter, x: FixedValue, name: str) -> Value | None:
    if name in ("raw", "bits"):
        x.require_certainty(e, SAME_SCALE, f"`.{name}`")
    elif name in ("format", "reinterpret", "leading_signs"):
        x.require_certainty(e, SAME_FORMAT, f"`.{name}`")
    if name == "raw":
        return python_int(e, x.number.raw)
    if name == "format":
        return FormatValue(x.spec)
    if name == "real":
        return x
    if name == "imag":
        return FixedValue(Scaled(x.spec, IrDomain(e).constant(0), x.number.declared), x.certainty, x.mixed)
    methods: dict[str, Handler] = {
        "as_integer_ratio": _ratio,
        "bits": _bits,
        "conjugate": lambda e, x: x,
        "reinterpret": _reinterpret,
        "leading_signs": _leading_signs,
    }
    return Method(name, methods[name], x) if name in methods else None


def _ratio(e: Emitter, x: FixedValue) -> Value:
    return Tuple(python_int(e, part) for part in fixed_emitter(e).ratio(x.number))


def _bits(e: Emitter, x: FixedValue, high: Value, low: Value | None = None) -> Value:
    first, last = (constant_int(e, position, "a bit's position") for position in (high, low or high))
    with reporting(e):
        return declared(fixed_emitter(e).bit_slice(x.number, first, last))


def _reinterpret(e: Emitter, x: FixedValue, format: Value) -> Value:
    with reporting(e):
        return declared(fixed_emitter(e).reinterpret(x.number, _spec(e, format)))


def _leading_signs(e: Emitter, x: FixedValue) -> Value:
    return python_int(e, fixed_emitter(e).leading_signs(x.number))
