"""The recipe for a sliding sum of 16-bit products, as in a FIR filter, on targets that multiply and add pairs.

Two neighbouring taps meet two neighbouring samples. A plain load therefore holds the pairs of every other lane, and
the load one sample on those of the lanes between, so the loop needs no shuffle.
"""

from __future__ import annotations

from typing import TypeVar

from lanewise.analysis.regions import Step
from lanewise.ir import ops
from lanewise.ir.builder import i64
from lanewise.ir.types import I16, I32, I64, vector
from lanewise.ir.values import TRUE, Value, const_int, zero
from lanewise.targets import costs
from lanewise.vectorizer.lanes import Lanes, Width, weights_for
from lanewise.vectorizer.nest import Nest
from lanewise.vectorizer.recipes.arithmetic import Uniform, Widen
from lanewise.vectorizer.recipes.base import IMPOSSIBLE, Recipe
from lanewise.vectorizer.recipes.control import Exit, NestedLoop
from lanewise.vectorizer.recipes.memory import Contiguous, UniformLoad, load
from lanewise.vectorizer.recipes.reductions import factors_of

Kind = TypeVar("Kind", bound=Recipe)

_MOST_TAPS = 1 << 16  # for a 64-bit sum that is kept as two 32-bit halves


class SlidingDot(NestedLoop):
    def __init__(self, plain: NestedLoop, total: Step, samples: Contiguous, taps: UniformLoad) -> None:
        super().__init__(plain.loop, plain.body, plain.counter, False, plain.trips, plain.latency)
        self.total = total
        self.samples = samples
        self.taps = taps
        self.is_wide = total.type is I64

    def cost(self, width: Width) -> float:
        if width.lanes < 4:
            return super().cost(width)
        if width.is_masked and not width.target.can_mask(I16):
            return IMPOSSIBLE
        registers = 2 * width.parts * width.target.registers_for(I16, width.lanes)
        pair = costs.LOAD + costs.BRANCH + registers * (costs.LOAD + (2 + 3 * self.is_wide) * costs.VECTOR)
        return (self.trips / 2 + 3) * pair

    def emit(self, lanes: Lanes) -> None:
        if lanes.count < 4:
            super().emit(lanes)
            return
        lanes.bail_if_failed()
        builder, highest = lanes.builder, self.samples.access.scope.bounds[self.counter][1]
        assert highest is not None
        last = lanes.evaluate(highest, I64)
        with lanes.scope():
            before, body, after = builder.block, builder.new_block("vector.taps"), builder.new_block("vector.tapped")
            builder.jump(body)
            builder.move_to(body)
            nothing: Value = zero(vector(I32, lanes.count // 2))
            tap, *sums = lanes.phis([i64(0), *[nothing] * (2 * len(lanes.parts) * (1 + self.is_wide))], before)
            following = [builder.apply(ops.ADD, tap, i64(2)), *self._add_pair(lanes, [*sums], tap, None)]
            for phi, value in zip((tap, *sums), following, strict=True):
                phi.add_incoming(value, body)
            builder.branch(builder.icmp("slt", following[0], last), body, after, weights_for(1 - 2 / (2 + self.trips)))
            builder.move_to(after)
        is_left_over = builder.icmp("eq", following[0], last)
        self._finish(lanes, self._add_pair(lanes, following[1:], builder.apply(ops.SUB, last, i64(1)), is_left_over))

    def _add_pair(self, lanes: Lanes, sums: list[Value], tap: Value, only_second_if: Value | None) -> list[Value]:
        """Adds the products of `tap` and the one after it. An odd last tap is paired with zero."""
        builder, at, type = lanes.builder, {self.counter: tap}, lanes.type(I16)
        tap_step, sample_step = (each.place.split(self.counter)[1] for each in (self.taps, self.samples))
        places = (self.taps.place, self.taps.place + tap_step)
        pair: list[Value] = [builder.load(I16, lanes.address(place, 0, at), self.taps.step.attr) for place in places]
        if only_second_if is not None:
            pair = [zero(I16), builder.select(only_second_if, pair[1], zero(I16))]
        is_downwards = (sample_step.constant or 0) < 0
        low, high = (builder.cast(ops.ZEXT, each, I32) for each in (pair[::-1] if is_downwards else pair))
        word = builder.apply(ops.OR, low, builder.apply(ops.SHL, high, const_int(I32, 16)))
        weights = builder.cast(ops.BITCAST, builder.splat(word, lanes.count // 2), type)
        terms: list[Value] = []
        for part in lanes.parts:
            for odd in (0, 1):
                address = lanes.address(self.samples.place, part * lanes.count + odd - is_downwards, at)
                served = [lane - lane % 2 + odd for lane in range(lanes.count)]
                mask = builder.shuffle(lanes.tail[part], None, served) if lanes.tail else None
                samples = load(lanes, type, address, mask, self.samples.step.attr)
                terms.append(builder.emit(ops.SDOT_PAIRS, sums[0].type, (samples, weights)))
        if self.is_wide:  # negated, even 2^31 fits; the high halves then say how often the low sum wrapped
            terms = [builder.apply(ops.SUB, zero(term.type), term) for term in terms]
            terms += [builder.apply(ops.ASHR, term, const_int(term.type, 16)) for term in terms]
        return [builder.apply(ops.ADD, *each) for each in zip(sums, terms, strict=True)]

    def _finish(self, lanes: Lanes, sums: list[Value]) -> None:
        builder, half = lanes.builder, lanes.count // 2
        order = [lane // 2 + lane % 2 * half for lane in range(lanes.count)]
        totals: list[Value] = [builder.shuffle(*pair, order) for pair in zip(sums[::2], sums[1::2], strict=True)]
        if self.is_wide:
            lows, highs = totals[: len(lanes.parts)], totals[len(lanes.parts) :]
            totals = [_joined(lanes, *each) for each in zip(lows, highs, strict=True)]
        starts, op = lanes.vectors(self.total.operands[0]), ops.SUB if self.is_wide else ops.ADD
        lanes.wide[self.loop.results[0]] = [lanes.apply(op, *each) for each in zip(starts, totals, strict=True)]


def _joined(lanes: Lanes, wrapped: Value, high: Value) -> Value:
    """An exact sum, from that sum modulo 2^32 and the sum of its terms' high halves."""
    builder, type = lanes.builder, lanes.type(I64)
    low = builder.apply(ops.SUB, wrapped, builder.apply(ops.SHL, high, const_int(high.type, 16)))
    shifted = builder.apply(ops.SHL, builder.cast(ops.SEXT, high, type), const_int(type, 16))
    return builder.apply(ops.ADD, shifted, builder.cast(ops.ZEXT, low, type))


def with_paired_taps(nest: Nest, recipe: NestedLoop) -> NestedLoop:
    """The same loop as a SlidingDot, if that is all that it does."""
    loop, others = recipe.loop, [each for each in recipe.body if not isinstance(each, Uniform | Widen)]
    totals = [phi for phi in loop.phis if nest.shapes.varies(phi)]
    if nest.facts.target.architecture != "x86" or loop.guard is not TRUE or len(totals) != 1 or len(others) != 3:
        return recipe
    (total,), (exit, *loads) = totals, others
    samples, taps = _one(loads, Contiguous), _one(loads, UniformLoad)
    addition = total.operands[1]
    if not (isinstance(exit, Exit) and samples and taps and isinstance(addition, Step) and addition.op is ops.ADD):
        return recipe
    factors = factors_of(addition.operands[addition.operands[0] is total])
    highest = samples.access.scope.bounds[recipe.counter][1]
    if (
        total.type in (I32, I64)
        and total in addition.operands
        and factors in ((samples.step, taps.step), (taps.step, samples.step))
        and [result.operands for result in loop.results] == [[total]]
        and recipe.is_counted
        and not (samples.is_reversed or samples.is_divergent or samples.guard is not TRUE or taps.guard is not TRUE)
        and samples.place.split(recipe.counter)[1].constant in (2, -2)
        and all(
            each.access.place and nest.stretch.lowest(each.place, each.access.scope.bounds) for each in (samples, taps)
        )
        and highest is not None
        and nest.stretch.is_invariant(highest)
        and nest.stretch.require((highest - 1, -highest + (_MOST_TAPS - 1)), samples.access.scope)
    ):
        return SlidingDot(recipe, total, samples, taps)
    return recipe


def _one(recipes: list[Recipe], kind: type[Kind]) -> Kind | None:
    return next((recipe for recipe in recipes if isinstance(recipe, kind)), None)
