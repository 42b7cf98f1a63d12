"""Sparse conditional constant propagation (Wegman and Zadeck)."""

from __future__ import annotations

from lanewise.ir import ops
from lanewise.ir.instructions import Block, Function, Instr
from lanewise.ir.values import Constant, ConstInt, Undef, Value
from lanewise.semantics.folder import fold
from lanewise.transforms.edges import jump_instead, remove_unreachable_blocks, taken_target


def propagate_constants(function: Function) -> bool:
    """Finds the values that are constant if only the edges that can be taken count, and removes the other edges."""
    solver = _Solver(function)
    changed = False
    for instr, value in solver.known.items():
        if value is not instr:
            instr.replace_with(value)
            changed = True
    for block in solver.reached:
        if block.terminator.op in (ops.BRANCH, ops.SWITCH):
            condition = block.terminator.operands[0]
            if isinstance(condition, ConstInt):
                jump_instead(block, taken_target(block.terminator, condition))
                changed = True
    return (len(solver.reached) < len(function.blocks) and remove_unreachable_blocks(function)) or changed


class _Solver:
    """`known` holds a constant for an instruction, or the instruction itself if it varies, or nothing as yet."""

    __slots__ = ("_edges", "_pending", "known", "reached")

    def __init__(self, function: Function) -> None:
        self.known: dict[Instr, Value] = {}
        self.reached = {function.entry: None}
        self._edges: set[tuple[Block, Block]] = set()
        self._pending = function.entry.instructions[::-1]
        while self._pending:
            instr = self._pending.pop()
            if instr.op.is_terminator:
                self._follow(instr)
            elif self.known.get(instr) is not instr and (value := self._evaluate(instr)):
                self._lower(instr, value)

    def _value(self, operand: Value) -> Value | None:
        return self.known.get(operand) if isinstance(operand, Instr) else operand

    def _lower(self, instr: Instr, value: Value) -> None:
        old = self.known.get(instr)
        if old is not value:
            is_constant = old is None and isinstance(value, Constant) and not isinstance(value, Undef)
            self.known[instr] = value if is_constant else instr
            self._pending += [user for user in instr.users if user.block in self.reached]

    def _evaluate(self, instr: Instr) -> Value | None:
        if instr.op is ops.PHI:
            pairs = zip(instr.operands, instr.targets, strict=True)
            return self._meet(instr, [value for value, source in pairs if (source, instr.block) in self._edges])
        if not instr.op.pure and instr.op not in ops.UNCHECKED and instr.op is not ops.SUBSCRIPT:
            return instr
        if instr.op is ops.SELECT:
            condition = self._value(instr.operands[0])
            if isinstance(condition, ConstInt):
                return self._value(instr.operands[1 if condition.unsigned else 2])
            return condition and self._meet(instr, instr.operands[1:])
        constants = []
        for operand in instr.operands:
            value = self._value(operand)
            if not isinstance(value, Constant):
                return value and instr
            constants.append(value)
        return fold(instr.op, instr.type, constants, instr.flags, instr.attr) or instr

    def _meet(self, instr: Instr, operands: list[Value]) -> Value | None:
        values = dict.fromkeys(filter(None, map(self._value, operands)))
        return instr if len(values) > 1 else next(iter(values), None)

    def _follow(self, terminator: Instr) -> None:
        targets = terminator.targets
        if terminator.op is ops.BRANCH or terminator.op is ops.SWITCH:
            condition = self._value(terminator.operands[0])
            if condition is None:
                return
            if isinstance(condition, ConstInt):
                targets = [taken_target(terminator, condition)]
        for target in targets:
            edge = terminator.block, target
            if edge not in self._edges:
                self._edges.add(edge)
                self._pending += target.phis if target in self.reached else target.instructions[::-1]
                self.reached[target] = None
