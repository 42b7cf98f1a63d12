"""Fixed-point scalars in kernels. The emitter does the arithmetic; this file knows which rule a line asks for."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from functools import reduce
from typing import TypeGuard

from lanewise.fixed import emitter, floats, numbers
from lanewise.fixed.emitter import Plain, Scaled
from lanewise.fixed.ir_domain import Bounded, IrDomain
from lanewise.frontend.emitter import Emitter
from lanewise.frontend.scalars import Scalar, ScalarForm, boolean, constant, convert, integer
from lanewise.frontend.values import Form, Known, Value
from lanewise.ir import types
from lanewise.ir import values as ir
from lanewise.numeric import fixed_growth as growth
from lanewise.numeric.bits import signed_width
from lanewise.numeric.fixed_format import Format, format_for, integer_format
from lanewise.numeric.fixed_objects import fixed_kind
from lanewise.numeric.kinds import BOOL, BOOL_, FLOAT, INT, UINT64, Kind

Number = Scaled[Bounded]

# How much of a value's format is sure to be what Python has at that point. There, an int operand is as wide as its
# value, and where paths meet a value keeps the format that it came with.
VALUE_ONLY, SAME_SCALE, SAME_FORMAT = range(3)

_COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")
_DECLARE_FIX = "give it one format on every path, as in `acc = Acc(0)` ahead of a loop and `acc += x` inside it"


def fixed_emitter(e: Emitter) -> emitter.Emitter[Bounded, Number]:
    return e.observer.fixed_emitter(e) if e.observer else emitter.Emitter(IrDomain(e), Scaled)


@contextmanager
def reporting(e: Emitter) -> Iterator[None]:
    """What the emitter refuses from the formats alone is known at compile time."""
    try:
        yield
    except (growth.TooWideError, TypeError, ValueError) as error:
        cause, _, fix = str(error).partition("; ")
        raise e.error(cause, fix or None) from None


class FixedValue(Value):
    """`mixed` says that paths have met here whose values differed in format, or in being declared."""

    __slots__ = ("certainty", "mixed", "number")

    def __init__(self, number: Number, certainty: int = SAME_FORMAT, mixed: bool = False) -> None:
        self.number = number
        self.certainty = certainty
        self.mixed = mixed

    @property
    def spec(self) -> Format:
        return self.number.spec

    def describe(self) -> str:
        return f"a {self.spec} value"

    def form(self, e: Emitter) -> FixedForm:
        return FixedForm(self.spec, self.number.declared, self.certainty, self.mixed)

    def truth(self, e: Emitter) -> ir.Value:
        return (IrDomain(e).equal(self.number.raw, 0) ^ 1).at(1)

    def attribute(self, e: Emitter, name: str) -> Value | None:
        from lanewise.frontend.fixed import scalar_attribute

        return scalar_attribute(e, self, name)

    def require_certainty(self, e: Emitter, level: int, what: str) -> None:
        if self.certainty < level:
            source = "the path taken" if self.certainty == VALUE_ONLY else "the path taken or the size of an int"
            raise e.error(f"{what} needs this value's format, which depends on {source}", _DECLARE_FIX)

    def require_one_format(self, e: Emitter, operator: str) -> None:
        if self.mixed:
            raise e.error(
                f"`{operator}=` keeps a format, but this variable's depends on the path taken or grows on each trip",
                _DECLARE_FIX,
            )

    def unary(self, e: Emitter, operator: str) -> Value | None:
        fixed = fixed_emitter(e)
        if operator == "float":
            return Scalar(FLOAT, floats.to_float(IrDomain(e), self.number))
        rounding = {"int": "toward_zero", "floor": "floor", "ceil": "ceil", "round": "ties_even"}.get(operator)
        if rounding is not None:
            return python_int(e, fixed.to_integer(self.number, rounding))
        operation = {"-": fixed.negate, "+": fixed.identity, "abs": fixed.absolute}.get(operator)
        with reporting(e):
            return None if operation is None else _derived(operation(self.number), self)

    def binary(self, e: Emitter, operator: str, other: Value, reflected: bool) -> Value | None:
        is_ratio = operator in _COMPARISONS and isinstance(other, Known) and isinstance(other.value, numbers.Ratio)
        if not isinstance(other, FixedValue) and not _is_real(other) and not is_ratio:
            return None
        left, right = (other, self) if reflected else (self, other)
        with reporting(e):
            if operator in _COMPARISONS:
                return _compared(e, operator, left, right, self.spec)
            if operator in ("<<", ">>", "**"):
                return None if reflected else self._shifted(e, operator, other)
            return _arithmetic(e, operator, left, right)

    def augmented(self, e: Emitter, operator: str, other: Value) -> Value | None:
        if operator in ("<<", ">>"):
            return None
        self.require_one_format(e, operator)
        result = self.binary(e, operator, other, False)
        return quantized(e, result, self.spec) if result and self.number.declared else result

    def add_to_sum(self, e: Emitter, total: Value, overflow: str) -> FixedValue:
        """A step of `sum`. Its format has room for billions of terms like this one."""
        with reporting(e):
            exact = operand(e, _arithmetic(e, "+", total, self) or self)
            if exact.number.declared:  # one of C's types
                return exact
            room = growth.total_format(self.spec, growth.MOST_TERMS)
            if overflow != "wrap" or isinstance(total, FixedValue):  # or else it is the first step from zero
                room = growth.common_format(room, operand(e, total).spec)
            checked = format_for(room.signed, room.int_bits, room.frac_bits, overflow=overflow)
        raw = declared(emitter.Emitter(IrDomain(e), Scaled).convert(exact.number, checked)).number.raw
        return FixedValue(Scaled(room, raw, False), min(exact.certainty, SAME_SCALE))

    def _shifted(self, e: Emitter, operator: str, other: Value) -> Value:
        fixed = fixed_emitter(e)
        if operator == "**":
            return _derived(fixed.power(self.number, constant_int(e, other, "a fixed-point exponent")), self)
        if self.mixed or (operator == ">>" and self.certainty == VALUE_ONLY):
            raise e.error("a shift stays within a format, but this value's depends on the path taken", _DECLARE_FIX)
        if operator == "<<" and not self.number.declared:
            count = constant_int(e, other, "the count by which an expression, unlike a declared value, is shifted left")
            return _derived(fixed.grow_left(self.number, count), self)
        shift = fixed.shift_left if operator == "<<" else fixed.shift_right
        return _derived(shift(self.number, bounded_int(e, integer(e, other, "a shift count"))), self)


def _is_real(value: Value) -> TypeGuard[Scalar]:
    return isinstance(value, Scalar) and not value.kind.is_complex


def _derived(number: Number, *sources: FixedValue) -> FixedValue:
    if number.declared:
        return declared(number)
    return FixedValue(number, min(source.certainty for source in sources))


def declared(number: Number) -> FixedValue:
    """Cut to its format's own type, whatever the expression that it came from needed."""
    raw = number.raw
    return FixedValue(
        Scaled(number.spec, raw.domain.bounded(raw.at(number.spec.storage_bits), raw.low, raw.high), True)
    )


def _arithmetic(e: Emitter, operator: str, left: Value, right: Value) -> Value | None:
    fixed = fixed_emitter(e)
    operation = {"+": fixed.add, "-": fixed.subtract, "*": fixed.multiply}.get(operator)
    if operation is None and operator != "/":
        return None
    a, b = operand(e, left), operand(e, right)
    if operation is not None:
        return _derived(operation(a.number, b.number), a, b)
    if target := emitter.iso_type(a.number, b.number):
        return declared(fixed.divide(a.number, b.number, target))
    divisor = numbers.plain_operand(e.constant_of(right))
    try:
        quotient = None if divisor is None else fixed.divide_exactly(a.number, divisor)
    except ZeroDivisionError as error:
        e.fail(ZeroDivisionError, str(error))
    if quotient is None:
        raise e.error(numbers.INEXACT_DIVISION, numbers.DIVISION_FIX)
    return _derived(quotient, a)


def _compared(e: Emitter, operator: str, left: Value, right: Value, spec: Format) -> Value:
    """Exact with any float, too."""
    domain = IrDomain(e)
    is_ordered = domain.constant(1)
    sides = []
    for side in (left, right):
        if isinstance(side, Known) and isinstance(side.value, numbers.Ratio):
            sides.append(_stand_in(domain, side.value, spec))
        elif not isinstance(side, Scalar) or not side.kind.is_float or _is_near(side, spec):
            sides.append(operand(e, side).number)
        elif side.constant is not None and not numbers.is_nan(side.constant):
            sides.append(_stand_in(domain, float(side.constant), spec))
        else:
            value = convert(e, side, FLOAT).ir
            is_ordered = domain.read(e.fcmp("ord", value, value), False)
            sides.append(floats.comparable_float(domain, value, spec))
    a, b = fixed_emitter(e).comparable(*sides)
    if operator in (">", ">="):
        a, b = b, a
    holds = domain.equal(a, b) if operator in ("==", "!=") else a <= b if "=" in operator else a < b
    holds &= is_ordered
    # The library is written for NumPy's comparisons, whose `~` is a logical one.
    return boolean(BOOL_ if e.in_library else BOOL, (holds ^ 1 if operator == "!=" else holds).at(1))


def _stand_in(domain: IrDomain, value: numbers.Ratio, spec: Format) -> Number:
    number = numbers.comparable_number(value, spec)
    return Scaled(number.spec, domain.constant(number.raw))


def _is_near(x: Scalar, spec: Format) -> bool:
    """Whether a float is a constant on the scale of `spec`. Then `min` and `max` compare just what they choose."""
    if x.constant is None or not growth.is_short_float(float(x.constant)):
        return False
    return growth.exact_number(float(x.constant))[0].frac_bits <= spec.frac_bits


def operand(e: Emitter, value: Value) -> FixedValue:
    """A value that takes part in exact arithmetic."""
    if isinstance(value, FixedValue):
        return value
    if not _is_real(value):
        raise e.error(f"expected a fixed-point value or a real number, not {value.describe()}")
    known = e.constant_of(value) if value.kind.is_float else value.constant
    with reporting(e):
        number = numbers.plain_operand(known)
    if number is not None:
        return FixedValue(Plain(number.spec, IrDomain(e).constant(number.raw)))
    if value.kind.is_float:
        raise e.error("a float in fixed-point arithmetic must be a constant, and this one varies", numbers.FORMAT_FIX)
    if value.kind is INT:
        return FixedValue(Plain(_holding(value.low, value.high), bounded_int(e, value)), SAME_SCALE)
    return FixedValue(Plain(integer_format(value.kind.bits, value.kind.category == "i"), bounded_int(e, value)))


def _holding(low: int, high: int) -> Format:
    return integer_format(signed_width(low, high) if low < 0 else max(high.bit_length(), 1), low < 0)


def quantized(e: Emitter, value: Value, target: Format) -> FixedValue:
    """`fmt(value)`."""
    domain = IrDomain(e)
    if isinstance(value, FixedValue):
        if target.rounding in ("jam", "magnitude"):
            value.require_certainty(e, SAME_SCALE, f"rounding by {target.rounding!r}, which acts on any dropped bits,")
        return declared(fixed_emitter(e).convert(value.number, target))
    if _is_real(value) and value.constant is None:
        if value.kind.is_float:
            double = convert(e, value, FLOAT).ir
            result = floats.from_float(domain, double, target)
            if e.observer:
                e.observer.quantized_float(e, double, target)
            return declared(result)
        return declared(fixed_emitter(e).convert(operand(e, value).number, target))
    try:
        number = numbers.as_number(e.constant_of(value))
        if number is None:
            raise e.error(f"{target} can't quantize {value.describe()}", "give it one real number at a time")
        raw = numbers.quantize(number, target)
        if e.observer:
            e.observer.quantized_constant(e, number, target)
        return FixedValue(Scaled(target, domain.constant(raw), True))
    except (OverflowError, ValueError) as error:
        e.fail(type(error), str(error))


def bounded_int(e: Emitter, x: Scalar) -> Bounded:
    return IrDomain(e).bounded(x.ir, x.low, x.high)


def python_int(e: Emitter, value: Bounded) -> Scalar:
    if value.is_constant:
        return constant(value.low)
    kind = UINT64 if value.low >= 0 else INT
    fits = (value >= kind.low) & (value <= kind.high)
    value.domain.require(fits, OverflowError, "this integer is out of bounds for a kernel's 64 bits")
    low, high = (min(max(bound, kind.low), kind.high) for bound in (value.low, value.high))
    return Scalar(INT, value.at(64), low, high)


def constant_int(e: Emitter, value: Value, what: str) -> int:
    known = e.constant_of(value)
    if not hasattr(known, "__index__"):
        raise e.error(f"{what} must be a constant integer, since it decides the format of the result")
    index: int = known.__index__()
    return index


class FixedForm(Form):
    __slots__ = ("certainty", "declared", "mixed", "spec")

    def __init__(self, spec: Format, declared: bool, certainty: int = SAME_FORMAT, mixed: bool = False) -> None:
        self.spec = spec
        self.declared = declared
        self.certainty = certainty
        self.mixed = mixed

    def _fields(self) -> tuple[Format, bool, int, bool]:
        return self.spec, self.declared, self.certainty, self.mixed

    def __eq__(self, other: object) -> bool:
        return isinstance(other, FixedForm) and self._fields() == other._fields()

    def kind(self, e: Emitter) -> Kind:
        return fixed_kind(self.spec, self.declared)

    def types(self) -> list[types.Type]:
        return [types.integer(self.spec.storage_bits)]

    def meet(self, e: Emitter, other: Form) -> FixedForm | None:
        with reporting(e):
            if isinstance(other, ScalarForm):
                return FixedForm(self._holding_numbers(e, other), False, VALUE_ONLY, mixed=True)
            if not isinstance(other, FixedForm):
                return None
            certainty = min(self.certainty, other.certainty)
            if self.spec is other.spec:
                mixed = self.mixed or other.mixed or self.declared != other.declared
                return FixedForm(self.spec, self.declared and not mixed, certainty, mixed)
            if self.spec.iso_name or other.spec.iso_name:
                raise e.error(
                    f"{self.spec} meets {other.spec} here, and C's arithmetic depends on the type",
                    "convert one to the other's type",
                )
            certainty = min(certainty, SAME_SCALE if self.spec.frac_bits == other.spec.frac_bits else VALUE_ONLY)
            return FixedForm(growth.common_format(self.spec, other.spec), False, certainty, mixed=True)

    def _holding_numbers(self, e: Emitter, other: ScalarForm) -> Format:
        if other.constants is not None:
            exact = [operand(e, constant(number)).number for number in other.constants]
            if self.spec.iso_name and all(_is_exact_in(number, self.spec) for number in exact):
                return self.spec
            specs = [number.spec for number in exact]
        elif other.number.is_float:
            raise e.error(f"a float that varies meets a {self.spec} value here", numbers.FORMAT_FIX)
        else:
            specs = [_holding(other.low, other.high)]
        if self.spec.iso_name:
            raise e.error(f"{other.number} meets {self.spec} here", f"convert it, with {self.spec}(...)")
        return reduce(growth.common_format, specs, self.spec)

    def unsettled(self, e: Emitter, name: str) -> Exception:
        return e.error(
            f"`{name}` grows on each trip of this loop, since fixed-point expressions are exact",
            f"declare it ahead of the loop, `{name} = Acc(0)`, and keep that format with `{name} += x` or "
            f"`{name} = Acc(...)`",
        )

    def pack(self, e: Emitter, value: Value) -> list[ir.Value]:
        number = operand(e, value).number
        return [(number.raw << (self.spec.frac_bits - number.spec.frac_bits)).at(self.spec.storage_bits)]

    def unpack(self, e: Emitter, parts: Iterator[ir.Value]) -> FixedValue:
        domain, bits = IrDomain(e), next(parts)
        is_constant = isinstance(bits, ir.ConstInt)
        raw = (
            domain.read(bits, self.spec.signed) if is_constant else domain.bounded(bits, self.spec.low, self.spec.high)
        )
        return FixedValue(Scaled(self.spec, raw, self.declared), self.certainty, self.mixed)


def _is_exact_in(number: Number, spec: Format) -> bool:
    shift = spec.frac_bits - number.spec.frac_bits
    return shift >= 0 and spec.low <= number.raw.low << shift <= spec.high
