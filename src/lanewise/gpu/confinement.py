"""Keeps a load within its array even if a driver runs it where no invocation does.

Mesa's lavapipe reads an address that all lanes share without looking at which of them are on. It would so read past a
failed bounds check, and could end the process. Such a load is cheap to confine, since its subscripts are scalars.
"""

from __future__ import annotations

from collections.abc import Sequence

from lanewise.ir import ops
from lanewise.ir.builder import i64
from lanewise.ir.instructions import Function, Instr
from lanewise.ir.values import Local, Value
from lanewise.transforms.cloning import clone
from lanewise.transforms.legalize.terms import Terms


def confine_shared_loads(function: Function, varying: Sequence[Local]) -> None:
    """`varying` lists the arguments that differ between invocations."""
    differing = _differing(varying)
    for load in [instr for instr in function.instructions() if instr.op is ops.LOAD]:
        address = load.operands[0]
        if isinstance(address, Instr) and address.op is ops.ELEMENT and address not in differing:
            load.set_operand(0, _confined(address))


def _differing(sources: Sequence[Local]) -> set[Value]:
    """Not what is tested for equality: where that test holds, a driver may put a shared value in its place."""
    found: set[Value] = set()
    pending = list(sources)
    while pending:
        value = pending.pop()
        if value not in found and not any(user.op is ops.ICMP and user.attr in ("eq", "ne") for user in value.users):
            found.add(value)
            pending += value.users
    return found


def _confined(address: Instr) -> Value:
    """An empty array has a valid address, which stands for all of its elements."""
    code, confined = Terms.ahead_of(address), clone(address, {})
    indices, extents = address.operands[1::3], address.operands[2::3]
    is_empty = code.test("eq", extents[0], 0)
    for extent in extents[1:]:
        is_empty = code.op(ops.OR, is_empty, code.test("eq", extent, 0))
    for axis, (index, extent) in enumerate(zip(indices, extents, strict=True)):
        last = code.select(is_empty, i64(0), code.op(ops.SUB, extent, 1))
        confined.set_operand(1 + 3 * axis, code.op(ops.UMIN, index, last))
    return address.block.insert(confined, address)
