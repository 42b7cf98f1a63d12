"""Applies the peephole rules to a function until none fits."""

from __future__ import annotations

from collections.abc import Iterable

from lanewise.ir import ops
from lanewise.ir.dominators import reverse_postorder
from lanewise.ir.flags import STRICTFP
from lanewise.ir.instructions import Function, Instr
from lanewise.ir.types import FloatType
from lanewise.ir.values import Constant, Poison, Undef, Value, poison
from lanewise.semantics.folder import fold, in_place_of_undef
from lanewise.semantics.meanings import find_meaning, spreads_poison
from lanewise.transforms.combine.matching import match
from lanewise.transforms.combine.rewriting import Rewrite
from lanewise.transforms.combine.rulebook import Rule, Rulebook, standard_rules
from lanewise.transforms.combine.structure import SIMPLIFIERS

# Far more than rules that only simplify ever need. It keeps the time linear whatever the rules do.
_REWRITES_PER_INSTRUCTION = 32


class RulesLoop(Exception):
    """Some rules undo each other's work."""


def combine(function: Function, check: bool = False) -> bool:
    """With `check`, rules that loop raise `RulesLoop`; without, they are cut off, and the function stays right."""
    return Combiner(function, standard_rules()).run(check)


class Combiner:
    def __init__(self, function: Function, rules: Rulebook) -> None:
        self.rules = rules
        self.fired: list[Rule] = []
        self._strict = "strictfp" in function.attributes
        # Unreachable code may use itself, which would send rules round in circles.
        self._reachable = dict.fromkeys(reverse_postorder(function))
        # Taken from the end, so operands are simplified before their users.
        self._pending = dict.fromkeys(i for block in reversed(self._reachable) for i in reversed(block.instructions))

    def run(self, check: bool = False) -> bool:
        changed = False
        limit = _REWRITES_PER_INSTRUCTION * len(self._pending)
        while self._pending and len(self.fired) < limit:
            instr, _ = self._pending.popitem()
            if instr.is_placed:
                changed |= self._visit(instr)
        if check and self._pending:
            last = dict.fromkeys(rule.text for rule in self.fired[-_REWRITES_PER_INSTRUCTION:])
            raise RulesLoop("these rules never settle:\n" + "\n".join(last))
        return changed

    def _visit(self, instr: Instr) -> bool:
        operands = instr.operands
        if instr.op.pure and not instr.users:
            instr.erase()
        elif instr.op in SIMPLIFIERS:
            operands = list(operands)
            simpler = fold(instr.op, instr.type, operands, instr.flags, instr.attr) or SIMPLIFIERS[instr.op](instr)
            if simpler is None:
                return False
            self._push([simpler])
            if simpler is not instr:
                self._replace(instr, simpler)
        elif not self._simplify(instr):
            return False
        self._revisit(operands)
        return True

    def _simplify(self, instr: Instr) -> bool:
        is_strict = (self._strict or instr.flags & STRICTFP) and _touches_floats(instr)
        for operand in instr.operands:
            if isinstance(operand, Poison) and spreads_poison(instr.op):
                self._replace(instr, poison(instr.type))
                return True
            if isinstance(operand, Undef) and find_meaning(instr.op) and not is_strict:
                # A rule may use an operand twice, and each use of `undef` could differ.
                instr.replace_operand(operand, in_place_of_undef(operand.type))
                self._push([instr])
                return True
        if is_strict:
            return False
        if instr.operands and isinstance(instr.operands[0], Constant):
            folded = fold(instr.op, instr.type, instr.operands, instr.flags, instr.attr)
            if folded is not None:
                self._replace(instr, folded)
                return True
        return self._apply_rule(instr)

    def _apply_rule(self, instr: Instr) -> bool:
        for rule, pattern in self.rules.candidates(instr):
            bindings = match(pattern, instr)
            if bindings is None:
                continue
            rewrite = Rewrite(instr, bindings)
            if all(map(rewrite.holds, rule.guards)):
                self.fired.append(rule)
                result = rewrite.emit(rule.result)
                if rewrite.made and rewrite.made[-1] is result:
                    _take_over(rewrite.made[-1], instr)
                self._replace(instr, result)
                self._push(reversed(rewrite.made))
                return True
        return False

    def _replace(self, instr: Instr, value: Value) -> None:
        self._push(instr.users)
        instr.replace_with(value)

    def _revisit(self, operands: Iterable[Value]) -> None:
        """These have lost a user, so they may be dead, or fit a rule that asks for a single use."""
        for operand in operands:
            if isinstance(operand, Instr) and len(operand.users) <= 1:
                self._push(operand.users or [operand])

    def _push(self, values: Iterable[Value]) -> None:
        for value in values:
            if isinstance(value, Instr) and value.is_placed and value.block in self._reachable:
                self._pending[value] = None


def _touches_floats(instr: Instr) -> bool:
    return any(isinstance(value.type.scalar, FloatType) for value in (instr, *instr.operands))


def _take_over(new: Instr, old: Instr) -> None:
    """Hands on the name, and a select's weights."""
    new.name = old.name
    if old.weights and new.op is ops.SELECT:
        if new.operands[0] is old.operands[0]:
            new.weights = old.weights
        elif new.operands[1:] == old.operands[:0:-1]:
            new.weights = old.weights[::-1]
