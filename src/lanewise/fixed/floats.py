"""IR for conversions between fixed point and float64. Each rounds once, as the scalars do in Python."""

from __future__ import annotations

import math

from lanewise.fixed.emitter import Scaled, number_rounding
from lanewise.fixed.ir_domain import Bounded, IrDomain, holding_bits
from lanewise.fixed.rules import fit, fit_infinity, refuse_nan, round_off, sticky_shift
from lanewise.ir import ops
from lanewise.ir.types import DOUBLE, I64
from lanewise.ir.values import Value, const_float
from lanewise.numeric.bits import mask, signed_width
from lanewise.numeric.fixed_format import Format, machine_bits
from lanewise.numeric.fixed_growth import finer_format

_FRACTION_BITS = 52
_BIAS = 1023
_LEAST_EXPONENT = 1 - _BIAS - _FRACTION_BITS
# Scaling a 64-bit integer by this many places, either way, neither overflows nor gives a subnormal.
_SAFE_SCALE = 900


def from_float(domain: IrDomain, value: Value, target: Format) -> Scaled[Bounded]:
    builder = domain.builder
    refuse_nan(domain, domain.read(builder.fcmp("ord", value, value), False), target)
    fit_infinity(domain, _is_finite(domain, value), target)
    return Scaled(target, fit(domain, _round_float(domain, value, target, number_rounding(target)), target), True)


def _round_float(domain: IrDomain, value: Value, target: Format, rounding: str) -> Bounded:
    """Raw bits at the scale of `target`. Out of its range, they are only right enough for its overflow mode."""
    keeps_low_bits = target.overflow in ("wrap", "numeric_std")
    if keeps_low_bits or target.width > 60 or not 0 <= target.frac_bits <= _SAFE_SCALE:
        return round_off(domain, _quarters_from_bits(domain, value, target), 2, rounding)
    return _round_in_range(domain, value, target, rounding)


def comparable_float(domain: IrDomain, value: Value, spec: Format) -> Scaled[Bounded]:
    """A stand-in that compares with every number of `spec` as the float does, unless that is NaN."""
    finer = finer_format(spec)
    return Scaled(finer, fit(domain, _round_float(domain, value, finer, finer.rounding), finer))


def to_float(domain: IrDomain, x: Scaled[Bounded]) -> Value:
    builder, raw, frac_bits = domain.builder, x.raw, x.spec.frac_bits
    if holding_bits(raw.low, raw.high) <= 64 and abs(frac_bits) <= _SAFE_SCALE:
        return builder.apply(ops.FMUL, _integer_to_float(domain, raw), const_float(DOUBLE, math.ldexp(1, -frac_bits)))
    # Round as an integer, to 53 bits or to the last place of a subnormal. What follows is exact.
    spare = domain.bit_length(domain.absolute(raw)) - (_FRACTION_BITS + 1)
    longest = x.spec.width + 2
    fewest = max(frac_bits + _LEAST_EXPONENT, 0)
    dropped = domain.clamp(spare, min(fewest, longest), longest)
    digits = round_off(domain, sticky_shift(domain, raw << 2, dropped), 2, "ties_even")
    result = _integer_to_float(domain, domain.wrap(digits, 64, True))
    exponent = domain.clamp(dropped - frac_bits, _LEAST_EXPONENT, 2 * _BIAS)
    for part in (exponent >> 1, (exponent + 1) >> 1):
        power = builder.cast(ops.BITCAST, ((part + _BIAS) << _FRACTION_BITS).at(64), DOUBLE)
        result = builder.apply(ops.FMUL, result, power)
    if x.spec.int_bits >= _BIAS:
        domain.require(_is_finite(domain, result), OverflowError, "fixed-point value too large to convert to float")
    return result


def _is_finite(domain: IrDomain, value: Value) -> Bounded:
    magnitude = domain.builder.apply(ops.FABS, value)
    return domain.read(domain.builder.fcmp("olt", magnitude, const_float(DOUBLE, math.inf)), False)


def _integer_to_float(domain: IrDomain, raw: Bounded) -> Value:
    bits = max(machine_bits(signed_width(raw.low, raw.high)), 32)
    return domain.builder.cast(ops.SITOFP if bits <= 64 else ops.UITOFP, raw.at(min(bits, 64)), DOUBLE)


def _round_in_range(domain: IrDomain, value: Value, target: Format, rounding: str) -> Bounded:
    """The short way, by float arithmetic, which is exact while the value is near the range."""
    builder = domain.builder
    limit = 2 << target.width
    halves: Value = builder.apply(ops.FMUL, value, const_float(DOUBLE, math.ldexp(2, target.frac_bits)))
    for predicate, bound in (("olt", limit), ("ogt", -limit)):
        edge = const_float(DOUBLE, bound)
        halves = builder.select(builder.fcmp(predicate, halves, edge), halves, edge)
    # Truncating needs no rounding instruction, which SSE2 lacks. The sticky bit then points away from zero.
    whole = builder.cast(ops.FPTOSI, halves, domain.type_of(32 if target.width <= 28 else 64))
    back = builder.cast(ops.SITOFP, whole, DOUBLE)
    above, below = (domain.read(builder.fcmp(predicate, halves, back), False) for predicate in ("ogt", "olt"))
    return round_off(domain, (domain.bounded(whole, -limit, limit) << 1) + above - below, 2, rounding)


def _quarters_from_bits(domain: IrDomain, value: Value, target: Format) -> Bounded:
    """The value in quarters of the last place, with a sticky last bit."""
    pattern = domain.read(domain.builder.cast(ops.BITCAST, value, I64), True)
    field = (pattern >> _FRACTION_BITS) & mask(11)
    magnitude = (pattern & mask(_FRACTION_BITS)) | ((field > 0) << _FRACTION_BITS)
    digits = domain.select(pattern < 0, -magnitude, magnitude)
    shift = domain.clamp(field, 1, mask(11)) + (_LEAST_EXPONENT - 1 + target.frac_bits + 2)
    longest = target.width + 2
    shift = domain.select(domain.equal(field, mask(11)), longest, shift)  # an infinity is out of every range
    kept = sticky_shift(domain, digits, domain.clamp(-shift, 0, _FRACTION_BITS + 2))
    return kept << domain.clamp(shift, 0, longest)
