"""Brings a kernel's loops into the form in which their reductions are recognized."""

from __future__ import annotations

from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.instructions import Function, Instr
from lanewise.ir.values import ConstInt, Value, const_int
from lanewise.numeric.bits import limits
from lanewise.optimizer import tidy

_CHOICES = (ops.PHI, ops.SELECT)


def prepare(function: Function, verifying: bool) -> None:
    for _ in range(2):  # the second round makes selects of branches that the first one emptied
        tidy(function, verifying)
    if sum(_narrow(phi) for block in function.blocks if block.origin for phi in list(block.phis)):
        tidy(function, verifying)


def choices_behind(value: Value) -> tuple[list[Instr], list[Value]]:
    """The phis and selects, at any depth, that pick a value, and what they pick it from."""
    sources, choices, leaves = [value], [], []
    for source in sources:  # the list grows
        if isinstance(source, Instr) and source.op in _CHOICES:
            choices.append(source)
            sources += [
                each for each in dict.fromkeys(source.operands[source.op is ops.SELECT :]) if each not in sources
            ]
        else:
            leaves.append(source)
    return choices, leaves


def _narrow(phi: Instr) -> bool:
    """After `s = 0`, nested loops that do `s += int32s[i, j]` hold s as a Python int, though it is always an int32."""
    choices, leaves = choices_behind(phi)
    widened = [leaf for leaf in leaves if not isinstance(leaf, ConstInt)]
    forms = {
        (leaf.op, leaf.operands[0].type) if isinstance(leaf, Instr) and leaf.op.is_cast else None for leaf in widened
    }
    form = forms.pop() if len(forms) == 1 and phi.users else None
    if not form or form[0] not in (ops.SEXT, ops.ZEXT):
        return False
    extension, type = form
    low, high = limits(type.bits, signed=extension is ops.SEXT)
    if not all(low <= leaf.signed <= high for leaf in leaves if isinstance(leaf, ConstInt)):
        return False
    twins = {each: Builder.ahead_of(each).emit(each.op, type, targets=each.targets) for each in choices}
    narrow: dict[Value, Value] = {leaf: const_int(type, leaf.signed) for leaf in leaves if isinstance(leaf, ConstInt)}
    narrow |= {leaf: leaf.operands[0] for leaf in widened if isinstance(leaf, Instr)}
    narrow.update(twins.items())
    for each, twin in twins.items():
        first, twin.name = each.op is ops.SELECT, each.name
        twin.set_operands([*each.operands[:first], *(narrow[value] for value in each.operands[first:])])
    for each, twin in twins.items():
        place = each if each.op is ops.SELECT else each.block.instructions[len(each.block.phis)]
        each.replace_uses(Builder.ahead_of(place).cast(extension, twin, each.type))
    return True
