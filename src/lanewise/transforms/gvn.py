"""Value numbering: an instruction gives way to an equal one that dominates it.

It also uses what dominating branches and checks have settled, and what loads and stores have shown of memory.
"""

from __future__ import annotations

from lanewise.analysis.implications import edge_condition, entry_condition, parts_of
from lanewise.analysis.loops import Loops
from lanewise.analysis.speculation import is_pure
from lanewise.ir import ops
from lanewise.ir.dominators import Dominators
from lanewise.ir.instructions import Block, Function, Instr
from lanewise.ir.predicates import inverted_float, inverted_integer, swapped
from lanewise.ir.values import FALSE, TRUE, ConstInt, Value
from lanewise.transforms.edges import merge_into, move, only_value
from lanewise.transforms.forwarding import Forwarding

_Key = tuple[object, ...]

_QUOTIENTS = {ops.UREM: ops.UDIV, ops.SREM: ops.SDIV, ops.FLOOR_MOD: ops.FLOOR_DIV}
_PARTNERS = _QUOTIENTS | {quotient: remainder for remainder, quotient in _QUOTIENTS.items()}


def number_values(function: Function) -> bool:
    dominators = Dominators(function)
    numbering = _Numbering(dominators, Forwarding(function, dominators, Loops(dominators)))
    for block in dominators.preorder():
        numbering.visit(block)
    return numbering.changed


def _comparison_key(op: ops.Op, predicate: str, left: Value, right: Value) -> _Key:
    return (op, predicate, left, right) if id(left) <= id(right) else (op, swapped(predicate), right, left)


def _key(instr: Instr) -> _Key:
    """What equal instructions share. A check's message is no part of it, since the second one can't fail."""
    op = instr.op
    operands = instr.operands
    if op is ops.ICMP or op is ops.FCMP:
        return _comparison_key(op, instr.attr, *operands)
    if op is ops.PHI:
        return instr.block, frozenset(zip(operands, instr.targets, strict=True))
    if op.commutative and id(operands[0]) > id(operands[1]):
        operands = [operands[1], operands[0], *operands[2:]]
    return op, instr.type, None if op.checks else instr.attr, *operands


class _Numbering:
    __slots__ = ("_dominators", "_memory", "_settled", "_values", "changed")

    def __init__(self, dominators: Dominators, memory: Forwarding) -> None:
        self._dominators = dominators
        self._memory = memory
        # Each entry holds in the blocks that its block dominates. In preorder, the walk never comes back to those.
        self._values: dict[_Key, tuple[Value, Block]] = {}
        self._settled: dict[Value, tuple[Value, Block]] = {}
        self.changed = False

    def visit(self, block: Block) -> None:
        for phi in list(block.phis):
            if value := only_value(phi):
                self._replace(phi, value)
            else:
                self._number(phi)
        if known := entry_condition(block):
            self._settle(*known, block)
        self._memory.enter(block)
        for instr in block.body:
            self._substitute(instr)
            op = instr.op
            if op is ops.CHECK:
                self._visit_check(instr)
            elif op is ops.SUBSCRIPT or op in ops.UNCHECKED or is_pure(instr):
                self._number(instr)
            if not op.pure and instr.is_placed:
                self.changed |= self._memory.visit(instr)
        self._substitute(block.terminator)
        for target in block.successors:
            self._substitute_on_edge(block, target)

    def _holding(self, entry: tuple[Value, Block] | None, block: Block) -> Value | None:
        return entry[0] if entry and self._dominators.dominates(entry[1], block) else None

    def _replace(self, instr: Instr, value: Value) -> None:
        instr.replace_with(value)
        self.changed = True

    def _number(self, instr: Instr) -> None:
        key = _key(instr)
        twin = self._holding(self._values.get(key), instr.block)
        if twin is None:
            self._values[key] = instr, instr.block
            if instr.op in _PARTNERS:
                self._join_partner(instr, key)
            elif instr.op in ops.UNCHECKED:
                self._values[ops.UNCHECKED[instr.op], *key[1:]] = instr, instr.block
        else:
            merge_into(twin, instr)
            self.changed = True

    def _join_partner(self, instr: Instr, key: _Key) -> None:
        """A machine gives quotient and remainder together, if no check comes between them."""
        partner, block = self._values.get((_PARTNERS[instr.op], *key[1:]), (None, None))
        if isinstance(partner, Instr) and block is instr.block:
            move(instr, block, partner)
            self.changed = True

    def _visit_check(self, check: Instr) -> None:
        if check.operands[0] is TRUE:
            check.erase()
            self.changed = True
        else:
            self._settle(check.operands[0], True, check.block)

    def _settle(self, condition: Value, outcome: bool, block: Block) -> None:
        for part, truth in parts_of(condition, outcome):
            self._settled[part] = TRUE if truth else FALSE, block
            if not isinstance(part, Instr) or part.op not in (ops.ICMP, ops.FCMP):
                continue
            left, right = part.operands
            opposite = (inverted_integer if part.op is ops.ICMP else inverted_float)(part.attr)
            true, false = (part.attr, opposite) if truth else (opposite, part.attr)
            self._values[_comparison_key(part.op, true, left, right)] = TRUE, block
            self._values[_comparison_key(part.op, false, left, right)] = FALSE, block
            if true == "eq" and isinstance(right, ConstInt) and not isinstance(left, ConstInt):
                self._settled[left] = right, block

    def _substitute(self, instr: Instr) -> None:
        for index, operand in enumerate(instr.operands):
            # An element keeps its extents, by which others are known to be of the same array.
            if operand in self._settled and instr.op is not ops.ELEMENT:
                self._put(instr, index, self._holding(self._settled[operand], instr.block))

    def _substitute_on_edge(self, source: Block, target: Block) -> None:
        """Only conditions: a constant in place of a counter would cost a register and hide what the phi merges."""
        condition, outcome = edge_condition(source, target) or (None, False)
        for phi in target.phis:
            if phi.type is TRUE.type:
                index = phi.targets.index(source)
                if phi.operands[index] is condition and not isinstance(condition, ConstInt):
                    self._put(phi, index, TRUE if outcome else FALSE)
                else:
                    self._put(phi, index, self._holding(self._settled.get(phi.operands[index]), source))

    def _put(self, instr: Instr, index: int, value: Value | None) -> None:
        if value:
            instr.set_operand(index, value)
            self.changed = True
