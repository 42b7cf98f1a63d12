"""Integer updates that invocations may aim at one element, as in a histogram. Their order changes no bit."""

from __future__ import annotations

from collections.abc import Sequence

from lanewise.gpu.scratch import ahead_of
from lanewise.ir import ops
from lanewise.ir.instructions import Instr
from lanewise.ir.types import I32, I64, Type
from lanewise.ir.values import Value, zero
from lanewise.parallel.updates import Update
from lanewise.transforms.legalize.terms import cut

_AT_ANY_WIDTH = {ops.ADD: "add", ops.SUB: "add", ops.AND: "and", ops.OR: "or", ops.XOR: "xor"}
_OPERATIONS: dict[Type, dict[ops.Op, str]] = {
    I32: _AT_ANY_WIDTH | {ops.SMIN: "min", ops.SMAX: "max", ops.UMIN: "umin", ops.UMAX: "umax"},
    I64: _AT_ANY_WIDTH,
}


def can_be_atomic(updates: Sequence[Update], accesses: Sequence[Instr]) -> bool:
    """The updates must be all that happens to the array, and of one kind."""
    paired = [update for update in updates if _operation(update)]
    covered = {instr for update in paired for instr in update}
    return covered == set(accesses) and len({*map(_operation, paired)}) == 1


def _operation(update: Update) -> str | None:
    result = update.store.operands[0]
    if not isinstance(result, Instr) or [*update.load.users] != [result] or [*result.users] != [update.store]:
        return None
    body = update.store.block.body
    if update.load not in body or any(each.writes for each in body[body.index(update.load) : body.index(update.store)]):
        return None
    is_one_operand = result.operands.count(update.load) == 1
    if not is_one_operand or (result.operands[0] is not update.load and not result.op.commutative):
        return None
    return _OPERATIONS.get(result.type, {}).get(result.op)


def make_atomic(update: Update) -> None:
    """Vulkan guarantees only 32-bit atomics. A longer one goes by halves, since nobody reads it meanwhile."""
    if not (operation := _operation(update)):
        return
    code, (result, address) = ahead_of(update.store), update.store.operands
    assert isinstance(result, Instr)
    operand = result.operands[result.operands[0] is update.load]
    low, *others = cut(code, code.apply(ops.SUB, zero(result.type), operand) if result.op is ops.SUB else operand, I32)

    def change(offset: int, value: Value) -> Value:
        return code.emit(ops.ATOMIC_RMW, I32, (code.at(address, offset), value), (4, "monotonic", operation))

    old = change(0, low)
    for high in others:
        if operation == "add":
            carry = code.test("ult", code.op(ops.ADD, old, low), low)
            high = code.op(ops.ADD, high, code.resize(carry, I32, signed=False))
        change(4, high)
    for instr in (update.store, result, update.load):
        instr.erase()
