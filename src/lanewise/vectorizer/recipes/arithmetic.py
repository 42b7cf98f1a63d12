"""Recipes for steps that only compute."""

from __future__ import annotations

from lanewise.analysis.polynomial import Polynomial
from lanewise.analysis.regions import Step
from lanewise.ir import ops
from lanewise.ir.builder import i64
from lanewise.ir.types import I64, PointerType
from lanewise.ir.values import TRUE, Value, poison
from lanewise.targets import costs
from lanewise.vectorizer.accesses import steps_in
from lanewise.vectorizer.invariants import emit_like
from lanewise.vectorizer.lanes import Lanes, Parts, Width
from lanewise.vectorizer.recipes.base import StepRecipe
from lanewise.vectorizer.refusal import at_line


class Uniform(StepRecipe):
    """One scalar serves all lanes."""

    def cost(self, width: Width) -> float:
        return costs.scalar_cost(self.step.op, self.step.type, self.step.operands)

    def emit(self, lanes: Lanes) -> None:
        step = self.step
        lanes.scalars[step] = emit_like(lanes.builder, step, step.type, list(map(lanes.scalar, step.operands)))


class Widen(StepRecipe):
    """The same op, on vectors."""

    def cost(self, width: Width) -> float:
        step = self.step
        if step.op is ops.ELEMENT or step.op is ops.GEP:
            return width.parts * width.target.registers_for(I64, width.lanes) * costs.VECTOR * (width.lanes > 1)
        return width.parts * costs.vector_cost(width.target, step.op, step.type, step.operands, width.lanes)

    def emit(self, lanes: Lanes) -> None:
        step = self.step
        columns = [self._operand(lanes, index, operand) for index, operand in enumerate(step.operands)]
        type = lanes.type(step.type)
        lanes.wide[step] = [emit_like(lanes.builder, step, type, row) for row in zip(*columns, strict=True)]

    def _operand(self, lanes: Lanes, index: int, operand: Value) -> Parts:
        op = self.step.op
        is_address = op is ops.ELEMENT or op is ops.GEP
        if ops.IMMEDIATE_OPERAND.get(op) == index or (is_address and not lanes.nest.shapes.varies(operand)):
            return [lanes.scalar(operand)] * len(lanes.parts)
        return lanes.vectors(operand)


class Replicate(StepRecipe):
    """An op with no vector form, once for each lane."""

    def __init__(self, step: Step, is_rare: bool) -> None:
        super().__init__(step)
        self.is_rare = is_rare  # then small code matters more than fast code

    def cost(self, width: Width) -> float:
        step = self.step
        moves = (1 + len(step.operands)) * costs.LANE_MOVE * (width.lanes > 1)
        return width.trips * (costs.scalar_cost(step.op, step.type, step.operands) + moves)

    def emit(self, lanes: Lanes) -> None:
        step = self.step
        if self.is_rare and lanes.count > 2:
            lanes.wide[step] = [self._loop_over_lanes(lanes, part) for part in lanes.parts]
            return
        rows = ([lanes.lane(operand, trip) for operand in step.operands] for trip in range(lanes.width.trips))
        lanes.define_by_lane(step, [emit_like(lanes.builder, step, step.type, row) for row in rows])

    def _loop_over_lanes(self, lanes: Lanes, part: int) -> Value:
        step, builder = self.step, lanes.builder
        sources = [lanes.wide[each][part] if each in lanes.wide else lanes.scalar(each) for each in step.operands]
        before, body, after = builder.block, builder.new_block("vector.lane"), builder.new_block("vector.lanes")
        builder.jump(body)
        builder.move_to(body)
        lane, filling = lanes.phis([i64(0), poison(lanes.type(step.type))], before)
        row = [
            builder.emit(ops.EXTRACTELEMENT, source.type.scalar, (source, lane)) if source.type.lanes else source
            for source in sources
        ]
        filled = builder.apply(ops.INSERTELEMENT, filling, emit_like(builder, step, step.type, row), lane)
        following = builder.apply(ops.ADD, lane, i64(1))
        lane.add_incoming(following, body)
        filling.add_incoming(filled, body)
        builder.branch(builder.icmp("ult", following, i64(lanes.count)), body, after)
        builder.move_to(after)
        return filled


class Ramp(StepRecipe):
    """A strided value, such as an induction: the first lane's, plus a multiple of the stride in each other."""

    def __init__(self, step: Step, polynomial: Polynomial) -> None:
        super().__init__(step, steps_in(polynomial))
        self.polynomial = polynomial

    def cost(self, width: Width) -> float:
        return costs.SHUFFLE + width.parts * width.target.registers_for(self.step.type, width.lanes) * costs.VECTOR

    def emit(self, lanes: Lanes) -> None:
        first = lanes.evaluate(self.polynomial, self.step.type)
        lanes.wide[self.step] = strided(lanes, first, lanes.nest.stretch.slope(self.polynomial))


def strided(lanes: Lanes, first: Value, stride: Polynomial) -> Parts:
    is_pointer = isinstance(first.type, PointerType)
    type = I64 if is_pointer else first.type
    if stride.constant is not None:
        offsets: Parts = [lanes.ramp(type, part, stride.constant) for part in lanes.parts]
    else:
        amount = lanes.splat(lanes.evaluate(stride, type))
        offsets = [lanes.apply(ops.MUL, amount, lanes.ramp(type, part)) for part in lanes.parts]
    if is_pointer:
        return [lanes.offset(first, offset) for offset in offsets]
    return [lanes.apply(ops.ADD, lanes.splat(first), offset) for offset in offsets]


class Test(StepRecipe):
    """A check or an exit. If any lane fails it, the chunk is left to the original loop, so no store may come first."""

    @property
    def note(self) -> str:
        source = self.step.source
        return f"the {'exit' if source.op.is_terminator else 'check'}{at_line(source)} tested in every lane"

    def cost(self, width: Width) -> float:
        return width.target.unit.mask_test + width.parts * costs.VECTOR

    def emit(self, lanes: Lanes) -> None:
        condition, guard = self.step.operands[0], self.step.guard
        if guard is TRUE and not lanes.nest.shapes.varies(condition):
            lanes.fail_in([lanes.builder.invert(lanes.scalar(condition))])
            return
        failing: Parts = [lanes.builder.invert(passing) for passing in lanes.vectors(condition)]
        lanes.fail_in(lanes.both(lanes.active(guard), failing) or failing)
