"""Watches each quantization: the range of what comes in, and what overflows.

All of it is sums, minima and maxima without branches, so that a watched loop can still be vectorized.
"""

from __future__ import annotations

import math
from functools import partial
from typing import NamedTuple

from lanewise.analysis.ranges import Ranges
from lanewise.fixed import emitter, floats, numbers
from lanewise.fixed.emitter import Operand, Scaled
from lanewise.fixed.ir_domain import Bounded, IrDomain
from lanewise.fixed.rules import fit
from lanewise.frontend.emitter import Emitter
from lanewise.ir import ops
from lanewise.ir.builder import Builder, i64
from lanewise.ir.instructions import Block, Module
from lanewise.ir.types import DOUBLE
from lanewise.ir.values import FALSE, Value, const_float, const_int
from lanewise.numeric.bits import limits, signed_width
from lanewise.numeric.fixed_format import Format, integer_format, machine_bits
from lanewise.profiling.records import Place, Site, integer_bits, with_room
from lanewise.profiling.tallies import Tallies, Tally, Words, real, widened
from lanewise.profiling.trail import Trail

_NEVER = (1 << 63) - 1


class Quantization(NamedTuple):
    place: Place
    target: Format
    block: Block
    before: Scaled[Bounded] | Value | float  # a fixed-point value, a double or a constant
    rounded: Bounded | None  # at the scale of the target; None where it has no bound
    overflowed: Value


class QuantizationTrail(Trail):
    def __init__(self) -> None:
        super().__init__()
        self.quantizations: list[Quantization] = []

    def finish(self, module: Module) -> set[Block]:
        kept = super().finish(module)
        self.quantizations = [each for each in self.quantizations if each.block in kept]
        return kept

    def fixed_emitter(self, e: Emitter) -> emitter.Emitter[Bounded, Scaled[Bounded]]:
        return _Watched(self, e)

    def quantized_float(self, e: Emitter, value: Value, target: Format) -> None:
        rounded = floats.from_float(IrDomain(e), value, with_room(target, 0)).raw
        self.note(e, target, value, rounded, is_bounded=False)

    def quantized_constant(self, e: Emitter, value: numbers.Ratio, target: Format) -> None:
        nearest = _nearest_float(value)
        rounded = numbers.quantize(value, with_room(target, math.frexp(nearest)[1] + 2))
        self.note(e, target, nearest, IrDomain(e).constant(rounded), is_bounded=math.isfinite(nearest))

    def note(
        self,
        e: Emitter,
        target: Format,
        before: Scaled[Bounded] | Value | float,
        rounded: Bounded,
        is_bounded: bool = True,
    ) -> None:
        if e.in_library and target.overflow == "wrap":
            return  # the accumulator of an exact sum, such as `a.sum()`, which quantizes nothing
        domain = IrDomain(e)
        # Compared with the result, not with the limits, so that the test goes wherever the optimizer drops a clamp.
        kept = rounded if target.overflow == "error" else fit(domain, rounded, target)
        overflowed = FALSE if kept.value is rounded.value else (domain.equal(kept, rounded) ^ 1).at(1)
        place = self.place_of(e, e.node)
        self.quantizations.append(
            Quantization(place, target, e.block, before, rounded if is_bounded else None, overflowed)
        )


class _Watched(emitter.Emitter[Bounded, Scaled[Bounded]]):
    """What it works out a second time, value numbering merges."""

    def __init__(self, trail: QuantizationTrail, e: Emitter) -> None:
        self._domain = IrDomain(e)
        super().__init__(self._domain, Scaled)
        self._note = partial(trail.note, e)

    def convert(self, x: Operand[Bounded], target: Format) -> Scaled[Bounded]:
        if x.spec is target and x.declared and target.overflow != "saturate_symmetric":
            return Scaled(target, x.raw, True)  # as in the store of `y[i] = Q15(acc)`, which is no second site
        return super().convert(x, target)

    def _quantize(self, spec: Format, raw: Bounded, target: Format, rounding: str) -> Scaled[Bounded]:
        result = super()._quantize(spec, raw, target, rounding)
        frac_bits = min(target.frac_bits, spec.frac_bits + target.width)
        rounded = self._rescale(spec, raw, frac_bits, rounding)
        self._note(target, Scaled(spec, raw), rounded, frac_bits == target.frac_bits)
        return result

    def shift_left(self, x: Operand[Bounded], count: Bounded) -> Scaled[Bounded]:
        result = super().shift_left(x, count)
        shifted = x.raw << self.domain.clamp(count, 0, x.spec.width)
        self._note(x.spec, Scaled(x.spec, shifted), shifted, count.high <= x.spec.width)
        return result

    def divide(self, a: Operand[Bounded], b: Operand[Bounded], target: Format) -> Scaled[Bounded]:
        result = super().divide(a, b, target)
        rounded = super().divide(a, b, with_room(target, a.spec.int_bits + b.spec.frac_bits + 2)).raw
        doubles = [floats.to_float(self._domain, Scaled(each.spec, each.raw)) for each in (a, b)]
        self._note(target, self._domain.builder.apply(ops.FDIV, *doubles), rounded)
        return result


def proved_bits(quantization: Quantization, ranges: Ranges) -> int | None:
    rounded = quantization.rounded
    if rounded is None:
        return None
    low, high = rounded.low, rounded.high
    if not rounded.is_constant and signed_width(low, high) <= rounded.value.type.bits:
        least, most = ranges.of(rounded.value, quantization.block.terminator)
        if least <= most:
            low, high = max(low, least), min(high, most)
    return integer_bits(quantization.target, low, high) if quantization.target.signed or low >= 0 else None


class Gauge:
    """The tallies of one quantization. They are updated at the end of its block."""

    def __init__(self, quantization: Quantization, proved: int | None, tallies: Tallies) -> None:
        place, target, block, before, _, overflowed = quantization
        self._blank = Site(place, 0, target, None, None, 0, None, proved)
        self._tallies = tallies
        builder = Builder.ahead_of(block.terminator)
        self._exponent = -before.spec.frac_bits if isinstance(before, Scaled) else 0
        self._ends = [self._track(builder, before, is_least).word for is_least in (True, False)]
        self._overflow_words = None if overflowed is FALSE else self._count_overflows(builder, overflowed)

    def _track(self, builder: Builder, before: Scaled[Bounded] | Value | float, is_least: bool) -> Tally:
        function, blank = builder.block.function, const_float(DOUBLE, math.inf if is_least else -math.inf)
        better = partial(_better, "olt" if is_least else "ogt")
        if isinstance(before, Scaled) and before.raw.is_constant:
            before = _nearest_float(before.raw.low)
        if isinstance(before, float):
            return self._tallies.reported(function, const_float(DOUBLE, before), blank, better)
        if not isinstance(before, Scaled):
            tally = self._tallies.reported(function, blank, blank, better)
            tally.set(builder, better(builder, tally.get(builder), before))
            return tally
        raw = IrDomain(builder).bounded(before.raw.value, before.raw.low, before.raw.high)
        bits = machine_bits(signed_width(raw.low, raw.high))
        value = raw.at(bits)

        def merge(builder: Builder, word: Value, final: Value) -> Value:
            domain = IrDomain(builder)
            return better(
                builder, word, floats.to_float(domain, Scaled(integer_format(bits, True), domain.read(final, True)))
            )

        tally = self._tallies.reported(function, const_int(value.type, limits(bits, True)[is_least]), blank, merge)
        tally.update(builder, ops.SMIN if is_least else ops.SMAX, value)
        return tally

    def _count_overflows(self, builder: Builder, overflowed: Value) -> tuple[int, int]:
        function, never = builder.block.function, i64(_NEVER)
        overflows, seen = self._tallies.counter(function), self._tallies.variable(function, i64(0))
        first = self._tallies.reported(function, never, never, lambda builder, *both: builder.apply(ops.SMIN, *both))
        overflows.update(builder, ops.ADD, widened(builder, overflowed))
        first.update(builder, ops.SMIN, builder.select(overflowed, seen.get(builder), never))
        seen.update(builder, ops.ADD, i64(1))
        return overflows.word, first.word

    def read(self, count: int, words: Words) -> Site:
        blank = self._blank
        if not count:
            return blank
        low, high = (_scaled(real(words[word]), self._exponent) for word in self._ends)
        overflows, first = (words[word] for word in self._overflow_words) if self._overflow_words else (0, 0)
        first_overflow = first if overflows else None
        return Site(blank.place, count, blank.spec, low, high, overflows, first_overflow, blank.proved_bits)


def _better(predicate: str, builder: Builder, best: Value, value: Value) -> Value:
    return builder.select(builder.fcmp(predicate, value, best), value, best)


def _nearest_float(value: numbers.Ratio) -> float:
    try:
        numerator, denominator = value.as_integer_ratio()
        return numerator / denominator
    except OverflowError:
        return math.copysign(math.inf, numbers.quantize(value, integer_format(2, True)))


def _scaled(value: float, exponent: int) -> float:
    try:
        return math.ldexp(value, exponent)
    except OverflowError:
        return math.copysign(math.inf, value)
