"""What moving a `prange` loop out of its function takes, whatever then runs its pieces."""

from __future__ import annotations

from lanewise.analysis.alias import is_private, underlying_objects
from lanewise.analysis.inductions import Induction
from lanewise.backends.llvm.frame import WORD, words_for
from lanewise.ir import ops
from lanewise.ir.builder import Builder, i64
from lanewise.ir.instructions import Function, Instr, Module, Site
from lanewise.ir.types import I64, PTR, VOID, IntType, Type, array
from lanewise.ir.values import FALSE, Argument, Local, Value
from lanewise.parallel.carried import Carried, Reduction
from lanewise.parallel.plan import Plan
from lanewise.runtime import pairwise
from lanewise.runtime.glue import Glue
from lanewise.transforms.cloning import clone
from lanewise.transforms.edges import jump_instead, remove_unreachable_blocks

# The piece computes these again from their operands, so that the optimizer still sees how its inputs are related.
_REPEATED = (ops.ELEMENT, ops.GEP, ops.ADD, ops.SUB, ops.MUL, ops.SHL, ops.SEXT, ops.ZEXT)
_REPEAT_DEPTH = 4

_NO_MEMORY = Site("MemoryError", "can't allocate {0} bytes for the partial results of a prange loop")


class Outliner:
    """`functions` lists the new functions that may raise, each ahead of its callers."""

    # A subclass sets these: the number of pieces, and for each carried output an array with a cell for each piece.
    _pieces: Value
    _partials: dict[Instr, Value]

    def __init__(self, module: Module, plan: Plan) -> None:
        self._module, self._plan, self.origin = module, plan, plan.origin
        self._name = f"{plan.loop.header.function.name}.prange.{len(module.functions)}"
        self.functions: list[Function] = []
        self._inputs: dict[Value, Value] = {}  # the piece's own version of each value from outside
        self._passed: list[Value] = []  # those of them that are its last arguments
        # Stack memory that only the loop uses, for a recursive call's result. Each piece has its own.
        slots = (instr for instr in plan.loop.header.function.entry.body if instr.op is ops.ALLOCA)
        self._scratch = {slot for slot in slots if all(user.block in plan.loop.blocks for user in slot.users)}
        for carried in plan.carried:
            carried.detach(plan.preheader, plan.latch)
        self._kernel = Glue.inside_of(module, plan.preheader, plan.origin)
        self._trips = count_trips(self._kernel, plan)

    def _define(self, role: str, /, **parameters: Type) -> Glue:
        code = Glue(self._module, f"{self._name}.{role}", VOID, **parameters)
        code.loc = self.origin
        code.function.linkage = "internal"
        self.functions.append(code.function)
        return code

    def _allocate(self, output: Instr) -> Value:
        code = self._kernel
        size = code.op(ops.MUL, code.op(ops.ADD, self._pieces, pairwise.SPARE), 2 * WORD * words_for(output.type.bits))
        return code.emit(ops.ALLOCATE, PTR, (size, FALSE), _NO_MEMORY)

    def _pass_inputs(self, piece: Function) -> None:
        own, entry = set(piece.arguments), piece.entry
        ahead = Builder(entry, before=entry.instructions[0])
        for instr in list(piece.instructions()):
            for index, operand in enumerate(instr.operands):
                is_inside = operand in own or (isinstance(operand, Instr) and operand.block.function is piece)
                if not is_inside:
                    instr.set_operand(index, self._input(operand, ahead, _REPEAT_DEPTH))
        pointers = {value: underlying_objects(value) for value in self._passed if value.type is PTR}
        reached = [target for targets in pointers.values() for target in targets]
        all_known = all(map(is_private, reached))
        for value, argument in zip(self._passed, piece.arguments[len(own) :], strict=True):
            if value in pointers:
                is_alone = all(reached.count(target) == 1 for target in pointers[value])
                argument.noalias = is_alone and (all_known or is_private(value))

    def _input(self, value: Value, ahead: Builder, depth: int) -> Value:
        if not isinstance(value, Local):
            return value
        if value not in self._inputs:
            if isinstance(value, Instr) and (value in self._scratch or (value.op in _REPEATED and depth)):
                operands = {operand: self._input(operand, ahead, depth - 1) for operand in value.operands}
                self._inputs[value] = ahead.block.insert(clone(value, operands), ahead.before)
            else:
                is_integer = isinstance(value.type, IntType) and value.type.bits > 1
                known = self._plan.range_at_start(value) if is_integer else None
                self._inputs[value] = argument = Argument(value.type, value.name, range=known)
                ahead.block.function.arguments.append(argument)
                self._passed.append(value)
        return self._inputs[value]

    def _replace_loop(self) -> None:
        """The header stays and runs once with the final values, as it did when the loop ended."""
        plan, header = self._plan, self._plan.loop.header
        finals = {induction.phi: value_after(self._kernel, induction, self._trips, {}) for induction in plan.inductions}
        finals |= {carried.phi: self._combined(carried) for carried in plan.carried}
        for phi, final in finals.items():
            phi.set_operand(phi.targets.index(plan.preheader), final)
        header.origin = None
        jump_instead(header, plan.test.exit)
        remove_unreachable_blocks(header.function)

    def _combined(self, carried: Carried) -> Value:
        kernel, type = self._kernel, carried.phi.type
        start, partials = carried.phi.incoming(self._plan.preheader), [self._partials[each] for each in carried.outputs]
        if isinstance(carried, Reduction) and carried.rounds:
            rest = kernel.invoke(type, pairwise.symbol(carried.op, type), *partials, self._pieces)
            return kernel.apply(carried.op, start, rest)
        # In a function of its own, this short loop stays out of the vectorizer's way.
        arrays = {f"outputs{index}": PTR for index in range(len(partials))}
        code = self._define(f"combine.{len(self.functions)}", total=PTR, pieces=I64, **arrays)
        code.loc = next((instr.loc for instr in carried.chain if instr.op.checks), self._plan.origin)
        total, pieces, *columns = code.arguments
        with code.counting(pieces) as number:
            cells = zip(carried.outputs, columns, strict=True)
            outputs = [code.get(output.type, partial_at(code, column, output.type, number)) for output, column in cells]
            code.put(carried.combine(code, code.get(type, total), *outputs), total)
        code.ret()
        cell = kernel.stack(words_for(type.bits))
        kernel.put(start, cell)
        kernel.call(VOID, code.function, cell, self._pieces, *partials)
        return kernel.get(type, cell)


def partial_at(code: Glue, partials: Value, type: Type, number: Value) -> Value:
    """A wide integer takes whole words and no more, since machines differ in how they would pad it."""
    return code.gep(array(I64, words_for(type.bits)) if type.bits > I64.bits else type, partials, number)


def count_trips(code: Glue, plan: Plan) -> Value:
    test = plan.test
    start, step = test.induction.start, test.induction.step
    low, high = (start, test.bound) if plan.counts_up else (test.bound, start)
    is_inclusive = test.predicate.endswith(("le", "ge"))
    distance = code.op(ops.SUB, code.op(ops.SUB, high, low), int(not is_inclusive))
    stride = code.op(ops.UMAX, code.apply(ops.ABS, step, FALSE), 1)
    trips = code.op(ops.ADD, code.resize(code.op(ops.UDIV, distance, stride), I64, signed=False), 1)
    return code.select(code.icmp(test.predicate, start, test.bound), trips, i64(0))


def value_after(code: Glue, induction: Induction, trips: Value, values: dict[Value, Value]) -> Value:
    """An induction's value after some trips."""
    start, step = (values.get(value, value) for value in (induction.start, induction.step))
    trips = code.resize(trips, start.type, signed=False)
    if induction.update.op.checks:
        site = induction.update.attr
        return code.checked(ops.ADD_CHECKED, start, code.checked(ops.MUL_CHECKED, trips, step, site), site)
    return code.op(ops.ADD, start, code.op(ops.MUL, trips, step))
