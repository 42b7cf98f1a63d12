"""Tests a matched rule's guards, and builds its result ahead of the root."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from lanewise.ir import ops
from lanewise.ir.instructions import Instr
from lanewise.ir.ops import Op
from lanewise.ir.types import Type
from lanewise.ir.values import ConstAggregate, Constant, ConstInt, Poison, Value
from lanewise.semantics.folder import fold
from lanewise.transforms.combine.instantiation import Instantiation
from lanewise.transforms.combine.matching import moves_freely
from lanewise.transforms.combine.terms import Application, Term, literal_value

_WRAPPING = (ops.ADD, ops.SUB, ops.MUL, ops.AND, ops.OR, ops.XOR, ops.SHL)
_RESIZING = (ops.SEXT, ops.ZEXT, ops.TRUNC)


class Rewrite(Instantiation[Value]):
    def __init__(self, root: Instr, bindings: dict[str, Value]) -> None:
        super().__init__(bindings, root.flags)
        self.root = root
        self.made: list[Instr] = []
        self._may_emit = False

    def literal(self, text: str, type: Type) -> Value:
        constant = literal_value(text, type)
        assert constant, f"a rule takes {text} for a value of type {type}"
        return constant

    def apply(self, op: Op, type: Type, operands: Sequence[Value], flags: int, predicate: str | None) -> Value:
        folded = fold(op, type, operands, flags, predicate)
        if folded is not None:
            return folded
        if not self._may_emit:
            return Value(type)
        root = self.root
        instr = Instr(op, type, operands, root.attr if op.checks else predicate, flags, loc=root.loc)
        self.made.append(root.block.insert(instr, root))
        return instr

    def emit(self, result: Term) -> Value:
        self._may_emit = True
        return self.build(result, self.root.type)

    def holds(self, guard: Term) -> bool:
        assert isinstance(guard, Application)
        if guard.op:
            truth = self.build(guard)
            return isinstance(truth, ConstInt) and truth.unsigned == 1
        answer = self.types_agree(guard)
        if answer is not None:
            return answer
        arguments = [self.build(argument) for argument in guard.arguments]
        if guard.name in _PROPERTIES:
            return all(map(_PROPERTIES[guard.name], arguments))
        from lanewise.transforms.combine import float_guards

        return float_guards.holds(guard.name, self.root, arguments)


def _is_defined(value: Value) -> bool:
    lanes = value.elements if isinstance(value, ConstAggregate) else (value,)
    return all(isinstance(lane, Constant) and not isinstance(lane, Poison) for lane in lanes)


def _absorbs_trunc(value: Value, depth: int = 4) -> bool:
    """Whether a truncation, pushed into this value, would meet something that it merges with."""
    if not isinstance(value, Instr):
        return isinstance(value, Constant)
    if value.op in _RESIZING:
        return True
    if depth == 0 or value.op not in _WRAPPING or not moves_freely(value):
        return False
    return any(_absorbs_trunc(operand, depth - 1) for operand in value.operands)


_PROPERTIES: dict[str, Callable[[Value], bool]] = {
    "defined": _is_defined,
    "varies": lambda value: not isinstance(value, Constant),
    "absorbs_trunc": _absorbs_trunc,
}
