"""Recipes for a phi that combines one contribution from each trip, and that only the code after the loop reads."""

from __future__ import annotations

from lanewise.analysis.regions import Step
from lanewise.ir import ops
from lanewise.ir.ops import Op
from lanewise.ir.types import I1, I16, I32, I64, Type, vector
from lanewise.ir.values import Value, const_int, zero
from lanewise.targets import costs
from lanewise.vectorizer.invariants import resized
from lanewise.vectorizer.lanes import Lanes, Parts, Width
from lanewise.vectorizer.recipes.base import IMPOSSIBLE, Recurrence
from lanewise.vectorizer.recipes.combiners import Combiner


def contributions(lanes: Lanes, value: Value, neutral: Value) -> Parts:
    """The value, but `neutral` in the lanes past the stretch's end."""
    parts = lanes.vectors(value)
    if lanes.tail is None:
        return parts
    return [lanes.select(mask, part, lanes.splat(neutral)) for mask, part in zip(lanes.tail, parts, strict=True)]


def extended(value: Value, op: Op, type: Type) -> Value | None:
    """The value of `type` that `value` is this extension of, if it is one."""
    return value.operands[0] if isinstance(value, Step) and value.op is op and value.operands[0].type is type else None


def factors_of(term: Value) -> tuple[Value, Value] | None:
    """The two signed 16-bit values whose exact product this is, if it is one."""
    product = extended(term, ops.SEXT, I32) or term
    if not isinstance(product, Step) or product.op is not ops.MUL or product.type.bits < 32:
        return None
    left, right = (extended(factor, ops.SEXT, I16) for factor in product.operands)
    return (left, right) if left and right else None


class Reduction(Recurrence):
    """Each lane combines its own trips, from the identity. The start value joins once, at the end.

    The contribution may be narrower than the phi, if the stretch is too short for the sum to outgrow it.
    """

    manner = "as a reduction"
    gains_from_overlap = True

    def __init__(self, phi: Step, combiner: Combiner, contribution: Value) -> None:
        super().__init__([phi], [contribution])
        self.combiner = combiner
        self.rounds_differently = combiner.rounds

    def _held(self, lanes: Lanes) -> Type:
        return lanes.type(self.inputs[0].type)

    def _terms(self, lanes: Lanes) -> Parts:
        return contributions(lanes, self.inputs[0], self.combiner.identity(self.inputs[0].type))

    def cost(self, width: Width) -> float:
        type = self.inputs[0].type
        return width.parts * costs.vector_cost(width.target, self.combiner.op, type, self.inputs * 2, width.lanes)

    def latency(self, width: Width) -> float:
        return costs.latency(self.combiner.op)

    def finishing_cost(self, width: Width) -> float:
        return width.trips.bit_length() * (costs.SHUFFLE + self.latency(width))

    def registers(self, width: Width) -> int:
        return width.parts * width.target.registers_for(self.inputs[0].type, width.lanes)

    def begin(self, lanes: Lanes, starts: list[Value]) -> list[Value]:
        return [self.combiner.identity(self._held(lanes)) for _ in lanes.parts]

    def advance(self, lanes: Lanes, carried: list[Value]) -> list[Value]:
        return [self.combiner.combine(lanes.builder, *pair) for pair in zip(carried, self._terms(lanes), strict=True)]

    def finish(self, lanes: Lanes, carried: list[Value], starts: list[Value]) -> list[Value]:
        total = resized(lanes.builder, self.combiner.reduce(lanes.builder, carried), starts[0].type)
        return [self.combiner.combine(lanes.builder, starts[0], total)]


class PartialSum(Reduction):
    """A sum whose narrow terms are first added in groups by one instruction: bytes by eights, or products by pairs."""

    def __init__(self, phi: Step, first: Value, second: Value) -> None:
        super().__init__(phi, Combiner(ops.ADD), first)
        self.inputs = [first, second]
        self.op, self.group, self.sum = (ops.SUM_ABS_DIFF, 8, I64) if first.type.bits == 8 else (ops.SDOT_PAIRS, 2, I32)
        self.widens = phi.type.bits > self.sum.bits

    def _held(self, lanes: Lanes) -> Type:
        return vector(I64 if self.widens else self.sum, lanes.count // self.group)

    def _terms(self, lanes: Lanes) -> Parts:
        first, second = (contributions(lanes, each, zero(each.type)) for each in self.inputs)
        type, builder = vector(self.sum, lanes.count // self.group), lanes.builder
        sums: Parts = [builder.emit(self.op, type, pair) for pair in zip(first, second, strict=True)]
        if not self.widens:
            return sums
        # Only 2^31 wraps, and its negation doesn't, so negated sums are added up.
        return [
            builder.cast(ops.SEXT, builder.apply(ops.SUB, const_int(type, 0), each), self._held(lanes)) for each in sums
        ]

    def finish(self, lanes: Lanes, carried: list[Value], starts: list[Value]) -> list[Value]:
        total = resized(lanes.builder, self.combiner.reduce(lanes.builder, carried), starts[0].type)
        return [lanes.apply(ops.SUB if self.widens else ops.ADD, starts[0], total)]

    def cost(self, width: Width) -> float:
        if width.lanes < 2 * self.group:
            return IMPOSSIBLE
        return self.registers(width) * (2 * costs.VECTOR + self.widens * (costs.VECTOR + 2 * costs.SHUFFLE))


class AnyOrAll(Recurrence):
    """A reduction of truths. A mask is awkward to carry, so each chunk's is folded into a scalar."""

    manner = "as a reduction"

    def __init__(self, phi: Step, combiner: Combiner, contribution: Value) -> None:
        super().__init__([phi], [contribution])
        self.combiner = combiner

    def cost(self, width: Width) -> float:
        return width.target.unit.mask_test + width.parts * costs.VECTOR

    def advance(self, lanes: Lanes, carried: list[Value]) -> list[Value]:
        truths = [lanes.frozen(each) for each in contributions(lanes, self.inputs[0], self.combiner.identity(I1))]
        return [self.combiner.combine(lanes.builder, carried[0], self.combiner.reduce(lanes.builder, truths))]
