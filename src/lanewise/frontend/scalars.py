"""Numbers, Python's and NumPy's: their conversions, and how they meet where paths join."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import TypeGuard

import numpy as np

from lanewise.frontend.emitter import Emitter, truth_constant
from lanewise.frontend.promotion import meeting, promoted
from lanewise.frontend.values import Form, Value
from lanewise.ir import ops, types
from lanewise.ir import values as ir
from lanewise.ir.instructions import Instr, Location
from lanewise.ir.types import Type
from lanewise.numeric.kinds import BOOL, COMPLEX, FLOAT, INT, UINT64, UNSIGNED_INT, Kind, ScalarKind, number_kind

Number = bool | int | float | np.bool_ | np.integer | np.floating

EXACT_IN_DOUBLE = 1 << 53


class NotReal(AttributeError):
    """Code that is meant for real numbers has been given a complex one."""


class Scalar(Value):
    """A number. An integer or a bool has bounds, which are those of its kind unless we know better.

    A Python int is an i64. It is read as unsigned if its bounds call for that, and a constant may be larger still.
    """

    __slots__ = ("constant", "high", "ir", "kind", "low", "narrow", "wrapped")

    def __init__(self, kind: ScalarKind, value: ir.Value, low: int | None = None, high: int | None = None) -> None:
        self.kind = kind
        self.ir = value
        self.low = kind.low if low is None else low
        self.high = kind.high if high is None else high
        self.constant: Number | None = None
        self.narrow: ScalarKind | None = None  # the narrow NumPy integer that this Python int has met
        self.wrapped: Location | None = None  # the 8- or 16-bit arithmetic that may have wrapped on the way here

    def describe(self) -> str:
        return self.kind.name

    def within(self, low: int, high: int) -> bool:
        return low <= self.low and self.high <= high

    def fits(self, kind: ScalarKind) -> bool:
        return kind.low <= self.low and self.high <= kind.high

    def form(self, e: Emitter) -> Form:
        narrow = self.kind if self.kind.is_integer and self.kind.bits < 64 else self.narrow
        constants = None if self.constant is None else (self.constant,)
        return ScalarForm((self.kind,), self.kind, self.low, self.high, narrow, constants)

    def truth(self, e: Emitter) -> ir.Value:
        if self.constant is not None:
            return truth_constant(bool(self.constant))
        if self.kind.category == "b":
            return self.ir
        if self.kind.is_float:
            return e.fcmp("une", self.ir, ir.zero(self.ir.type))
        return ir.TRUE if self.low > 0 or self.high < 0 else e.icmp("ne", self.ir, ir.zero(self.ir.type))


def type_of(kind: ScalarKind) -> Type:
    if kind.is_float:
        return types.DOUBLE if kind.bits == 64 else types.FLOAT
    return types.integer(kind.bits)


def constant(value: Number) -> Scalar:
    kind = number_kind(value)
    assert kind is not None
    if kind.is_complex:
        from lanewise.frontend.complexes import Complex

        return Complex(kind, constant(value.real), constant(value.imag))
    if kind.is_float:
        scalar = Scalar(kind, ir.const_float(type_of(kind), float(value)))
    else:
        scalar = Scalar(kind, ir.const_int(type_of(kind), int(value)), int(value), int(value))
    scalar.constant = value
    return scalar


def is_number(value: object) -> TypeGuard[Number]:
    """Whether it is a number of a kind that kernels have."""
    return number_kind(value) is not None


def boolean(kind: ScalarKind, condition: ir.Value) -> Scalar:
    if isinstance(condition, ir.ConstInt):
        return constant(kind.cls(condition is ir.TRUE))
    return Scalar(kind, condition)


def as_python(e: Emitter, x: Scalar) -> Scalar:
    """The Python bool, int or float of the same value."""
    if x.kind.is_python:
        return x
    if x.constant is not None:
        return constant(np.asarray(x.constant).item())
    if x.kind.is_integer:
        warn_if_widened(e, x, INT)
        return Scalar(INT, resized(e, x, types.I64), x.low, x.high)
    return convert(e, x, FLOAT if x.kind.is_float else COMPLEX if x.kind.is_complex else BOOL)


def as_numpy(e: Emitter, x: Scalar) -> Scalar:
    """A number as NumPy takes it on its own: a Python int is an int64, and a Python float a float64."""
    return convert(e, x, promoted([x.kind]))


def convert(e: Emitter, x: Scalar, kind: ScalarKind) -> Scalar:
    """Convert as NumPy converts an operand: a Python number that doesn't fit raises, and a NumPy number wraps.

    A conversion to INT is to a signed i64, and never wraps.
    """
    if x.kind is kind and (kind is not INT or x.fits(INT)):
        return x
    if kind.category == "b":
        return boolean(kind, x.truth(e))
    if kind.is_complex or x.kind.is_complex:
        from lanewise.frontend.complexes import as_complex

        return as_complex(e, x, kind)
    warn_if_widened(e, x, kind)
    if kind.is_float:
        return _to_float(e, x, kind)
    checked = x.kind.is_python or kind is INT
    if x.kind.is_float:
        return _truncated(e, x, kind, checked)
    if x.fits(kind):
        if x.constant is not None:
            return constant(kind.cls(x.low))
        return Scalar(kind, resized(e, x, type_of(kind)), x.low, x.high)
    if not checked:
        if x.constant is not None:
            return constant(kind.cls(x.constant))
        return Scalar(kind, resized(e, x, type_of(kind)))
    _require_fit(e, x, kind)
    low, high = (min(max(bound, kind.low), kind.high) for bound in (x.low, x.high))
    return Scalar(kind, resized(e, x, type_of(kind)), low, high)


def stored(e: Emitter, x: Scalar, kind: ScalarKind) -> Scalar:
    """Convert as a store to an array does. NumPy goes through a Python int for signed arrays, but casts for others."""
    if kind.category != "i" or x.kind.is_python or (not x.kind.is_float and x.fits(kind)):
        return convert(e, x, kind)
    if x.kind.is_float:
        return _truncated(e, x, kind, checked=True)
    return convert(e, as_python(e, x), kind)


def resized(e: Emitter, x: Scalar, type: Type) -> ir.Value:
    """An integer's bits at another width, made from its narrowest source."""
    value = x.ir
    if value.type is type:
        return value
    if isinstance(value, ir.ConstInt):
        return ir.const_int(type, value.signed if x.kind.category == "i" else value.unsigned)
    if isinstance(value, Instr) and value.op in (ops.SEXT, ops.ZEXT) and type.bits < value.type.bits:
        return e.resize(value.operands[0], type, value.op is ops.SEXT)
    return e.resize(value, type, x.kind.category == "i")


def narrowest_float(value: ir.Value) -> ir.Value:
    """The float32 that a double was made from, or else the value itself."""
    return value.operands[0] if isinstance(value, Instr) and value.op is ops.FPEXT else value


def warn_if_widened(e: Emitter, x: Scalar, kind: ScalarKind) -> None:
    if x.wrapped is not None and kind.bits > x.kind.bits:
        warn_of_wrap(e, x, "widened")


def warn_of_wrap(e: Emitter, x: Scalar, fate: str) -> None:
    where = x.wrapped
    if where is not None and not any(seen[1:] == (where.file, where.line) for seen in e.warnings):
        message = (
            f"{x.kind} arithmetic on line {where.line} can wrap around, as it does in NumPy, before its result is "
            f"{fate}. Widen an operand first, as in int(a[i]); if wrapping is meant, write np.{x.kind}(...) around it."
        )
        e.warnings.append((message, where.file, where.line))


def _require_fit(e: Emitter, x: Scalar, kind: ScalarKind) -> None:
    target = "a kernel's 64 bits" if kind is INT else kind.name
    if x.low > kind.high or x.high < kind.low:
        shown = f" {x.low}" if x.low == x.high and x.low.bit_length() < 256 else ""
        e.require(ir.FALSE, OverflowError, f"Python integer{shown} out of bounds for {target}")
        return
    value = resized(e, x, types.I64)
    high = ir.const_int(types.I64, kind.high)
    if x.low >= 0 or (kind.low == 0 and x.high > kind.high):
        ok: ir.Value = e.icmp("ule", value, high)
    else:
        above = e.icmp("sge", value, ir.const_int(types.I64, kind.low)) if x.low < kind.low else ir.TRUE
        ok = e.both(above, e.icmp("sle", value, high) if x.high > kind.high else ir.TRUE)
    field = "{0!u}" if x.high > INT.high else "{0}"
    e.require(ok, OverflowError, f"Python integer {field} out of bounds for {target}", value)


def _to_float(e: Emitter, x: Scalar, kind: ScalarKind) -> Scalar:
    type = type_of(kind)
    if x.constant is not None:
        try:
            with np.errstate(all="ignore"):
                return constant(kind.cls(x.constant))
        except OverflowError as error:
            e.require(ir.FALSE, OverflowError, str(error))
            return Scalar(kind, ir.zero(type))
    if x.kind.is_float:
        value = x.ir if x.ir.type is type else narrowest_float(x.ir)
        if value.type is not type:
            value = e.cast(ops.FPEXT if kind.bits == 64 else ops.FPTRUNC, value, type)
        return Scalar(kind, value)
    if x.kind is INT and kind.bits == 32 and not x.within(-EXACT_IN_DOUBLE, EXACT_IN_DOUBLE):
        return _to_float(e, _to_float(e, x, FLOAT), kind)  # NumPy rounds twice here
    value = x.ir
    signed = x.kind.category != "b" and x.high < 1 << (value.type.bits - 1)
    if isinstance(value, Instr) and value.op in (ops.SEXT, ops.ZEXT) and (signed or value.op is ops.ZEXT):
        signed, value = value.op is ops.SEXT, value.operands[0]
    return Scalar(kind, e.cast(ops.SITOFP if signed else ops.UITOFP, value, type))


def _truncated(e: Emitter, x: Scalar, kind: ScalarKind, checked: bool) -> Scalar:
    """A float as an integer, rounded toward zero."""
    if x.constant is not None and math.isfinite(x.constant) and kind.low <= int(x.constant) <= kind.high:
        return constant(kind.cls(int(x.constant)))
    value = narrowest_float(x.ir)
    if checked:
        e.require(e.fcmp("ord", value, value), ValueError, "cannot convert float NaN to integer")
        # Below a large power of two the next float is more than 1 away, and then the limit rounds to the power.
        below = ir.const_float(value.type, kind.low - 1)
        above = e.fcmp("oge" if below.value == kind.low else "ogt", value, below)
        ok = e.both(above, e.fcmp("olt", value, ir.const_float(value.type, kind.high + 1)))
        target = "a 64-bit integer" if kind is INT else kind.name
        e.require(ok, OverflowError, f"cannot convert float {{0}} to {target}", convert(e, x, FLOAT).ir)
    # Machines convert to int32 and int64, and NumPy wraps from there.
    if kind is UINT64:
        bits: ir.Value = e.cast(ops.FPTOUI, value, types.I64)
    else:
        bits = e.cast(ops.FPTOSI, value, types.I32 if kind.high < 1 << 31 else types.I64)
    if not checked:
        bits = e.apply(ops.FREEZE, bits)
    return Scalar(kind, e.resize(bits, type_of(kind), signed=True))


class ScalarForm(Form):
    """A number of the kind that `kinds` meet in.

    A Python int that has met a narrow NumPy integer is held in that, if it fits: then `s = 0; s += int32s[i]` is a
    plain 32-bit sum, with no checks.
    """

    __slots__ = ("constants", "high", "kinds", "low", "narrow", "number", "storage")

    def __init__(
        self,
        kinds: tuple[ScalarKind, ...],
        number: ScalarKind,
        low: int,
        high: int,
        narrow: ScalarKind | None = None,
        constants: tuple[Number, ...] | None = None,
    ) -> None:
        self.kinds = kinds
        self.number = number
        self.low = low
        self.high = high
        self.narrow = narrow
        self.constants = constants  # the values that have met, if all are constants
        self.storage = number
        if number is INT and narrow is not None and narrow.low <= low and high <= narrow.high:
            self.storage = narrow
        elif number is INT and low >= 0 and high > INT.high:
            self.storage = UINT64

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ScalarForm) and self.number is other.number and self.storage is other.storage

    def kind(self, e: Emitter) -> Kind:
        return UNSIGNED_INT if self.number is INT and self.storage is UINT64 else self.number

    def as_result(self) -> Form:
        return ScalarForm(self.kinds, self.number, self.low, self.high)

    def types(self) -> list[Type]:
        return [type_of(self.storage)]

    def meet(self, e: Emitter, other: Form) -> Form | None:
        if not isinstance(other, ScalarForm):
            return None
        return self._met(e, other, min(self.low, other.low), max(self.high, other.high))

    def widen(self, e: Emitter, other: Form) -> Form | None:
        if isinstance(other, ScalarForm) and self.narrow is None and other.narrow is not None:
            # The first trip was translated with all 64 bits, which says nothing of whether fewer would do.
            return self._met(e, other, self.low, self.high)
        return super().widen(e, other)

    def _met(self, e: Emitter, other: ScalarForm, low: int, high: int) -> ScalarForm:
        kinds = tuple(dict.fromkeys(self.kinds + other.kinds))
        number = meeting(kinds)
        if number is None:
            raise e.error(
                f"{self.number} meets {other.number} here, and NumPy has no integer type that holds both",
                fix="convert one of them, with np.int64(...) or np.uint64(...)",
            )
        narrow = max(self.narrow, other.narrow, key=lambda kind: kind.bits if kind else 0)
        constants = self.constants + other.constants if self.constants and other.constants else None
        return ScalarForm(kinds, number, low, high, narrow, constants)

    def may_refuse(self, value: Value) -> bool:
        assert isinstance(value, Scalar)
        return value.kind is INT and not value.fits(self.storage if self.storage.is_integer else INT)

    def pack(self, e: Emitter, value: Value) -> list[ir.Value]:
        assert isinstance(value, Scalar)
        warn_if_widened(e, value, self.number)
        return [convert(e, value, self.storage).ir]

    def unpack(self, e: Emitter, parts: Iterator[ir.Value]) -> Value:
        held = Scalar(self.storage, next(parts))
        if self.number is not INT:
            return held
        value = as_python(e, held)
        value.narrow = self.narrow
        return value


def number(e: Emitter, value: Value) -> Scalar:
    """A value that must be a number."""
    if not isinstance(value, Scalar):
        raise e.error(f"expected a number, not {value.describe()}")
    return value


def integer(e: Emitter, value: Value, what: str) -> Scalar:
    """What `operator.index` gives: a Python int, which may not fit in a signed i64."""
    if isinstance(value, Scalar) and value.kind is BOOL:
        return convert(e, value, INT)
    if isinstance(value, Scalar) and value.kind.is_integer:
        return as_python(e, value)
    fix = "convert it with int(...), or divide with // in place of /" if isinstance(value, Scalar) else None
    raise e.error(f"{what} must be an integer, not {value.describe()}", fix)
