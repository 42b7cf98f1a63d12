"""Integer updates that invocations may aim at one element, as in a histogram. Their order changes no bit."""

from __future__ import annotations

from lanewise.gpu.scratch import ahead_of
from lanewise.ir import ops
from lanewise.ir.instructions import Instr
from lanewise.ir.types import I32, I64, Type
from lanewise.ir.values import Value, zero
from lanewise.parallel.conflicts import Doubt
from lanewise.parallel.updates import Update, common_operation
from lanewise.transforms.legalize.terms import cut

_AT_ANY_WIDTH = {ops.ADD: "add", ops.AND: "and", ops.OR: "or", ops.XOR: "xor"}
_OPERATIONS: dict[Type, dict[ops.Op, str]] = {
    I32: _AT_ANY_WIDTH | {ops.SMIN: "min", ops.SMAX: "max", ops.UMIN: "umin", ops.UMAX: "umax"},
    I64: _AT_ANY_WIDTH,
}


def can_be_atomic(doubt: Doubt) -> bool:
    op = common_operation(doubt.updates, doubt.accesses)
    return op is not None and all(op in _OPERATIONS.get(load.type, ()) for load, _ in doubt.updates)


def make_atomic(update: Update) -> None:
    """Vulkan guarantees only 32-bit atomics. A longer one goes by halves, since nobody reads it meanwhile."""
    assert update.operation is not None
    operation = _OPERATIONS[update.load.type][update.operation]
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
