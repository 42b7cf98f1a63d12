"""The meaning of addresses, and of the ops that read or write memory."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from lanewise.ir import ops
from lanewise.ir.instructions import Instr
from lanewise.ir.ops import Op
from lanewise.ir.types import ArrayType, StructType
from lanewise.numeric.bits import to_signed, to_unsigned
from lanewise.semantics.evaluation import Datum, UndefinedBehaviour, elements, evaluate, lane
from lanewise.semantics.memory import Memory

_ATOMIC_UPDATES = {
    "add": ops.ADD,
    "sub": ops.SUB,
    "and": ops.AND,
    "or": ops.OR,
    "xor": ops.XOR,
    "max": ops.SMAX,
    "min": ops.SMIN,
    "umax": ops.UMAX,
    "umin": ops.UMIN,
    "fadd": ops.FADD,
    "fsub": ops.FSUB,
    "fmax": ops.MAXNUM,
    "fmin": ops.MINNUM,
}


def _address(memory: Memory, instr: Instr, data: Sequence[Datum]) -> Datum:
    def of_lane(index: int) -> int | None:
        numbers = []
        for datum, operand in zip(data, instr.operands, strict=True):
            bits = lane(datum, index)
            if bits is None:
                return None
            numbers.append(to_signed(bits, operand.type.bits))
        base, *rest = numbers
        if instr.op is ops.ELEMENT:
            offset = sum(subscript * stride for subscript, stride in zip(rest[::3], rest[2::3], strict=True))
        else:
            offset = _offset(memory, instr, rest)
        return to_unsigned(base + offset, memory.layout.scalar_bits(instr.type))

    return tuple(map(of_lane, range(instr.type.lanes))) if instr.type.lanes else of_lane(0)


def _offset(memory: Memory, gep: Instr, indices: Sequence[int]) -> int:
    offset, type = 0, gep.attr
    for depth, index in enumerate(indices):
        if depth and isinstance(type, StructType):
            offset += memory.layout.field_offset(type, index)
            type = type.fields[index]
            continue
        if depth:
            type = type.element if isinstance(type, ArrayType) else type.scalar
        offset += index * memory.layout.size(type)
    return offset


def _alignment(instr: Instr) -> int:
    alignment: int | None = instr.attr[0] if isinstance(instr.attr, tuple) else instr.attr
    return alignment or 1


def _load(memory: Memory, instr: Instr, data: Sequence[Datum]) -> Datum:
    return memory.load(instr.type, lane(data[0], 0), _alignment(instr))


def _store(memory: Memory, instr: Instr, data: Sequence[Datum]) -> Datum:
    memory.store(instr.operands[0].type, data[0], lane(data[1], 0), _alignment(instr))
    return None


def _live_lanes(op: Op, address: Datum, mask: Datum, size: int) -> list[tuple[int, int | None]]:
    """Each lane that the mask lets through, with its address."""
    if None in elements(mask):
        raise UndefinedBehaviour(f"{op.name} under a poison mask")
    live = [index for index, bit in enumerate(elements(mask)) if bit]
    if isinstance(address, tuple) or address is None:
        return [(index, lane(address, index)) for index in live]
    packed = op is ops.EXPAND_LOAD or op is ops.COMPRESS_STORE
    return [(index, address + size * (rank if packed else index)) for rank, index in enumerate(live)]


def _masked_load(memory: Memory, instr: Instr, data: Sequence[Datum]) -> Datum:
    address, mask, passthrough = data
    result, type = list(elements(passthrough)), instr.type.scalar
    for index, at in _live_lanes(instr.op, address, mask, memory.layout.store_size(type)):
        result[index] = memory.load(type, at)
    return tuple(result)


def _masked_store(memory: Memory, instr: Instr, data: Sequence[Datum]) -> Datum:
    value, address, mask = data
    type = instr.operands[0].type.scalar
    for index, at in _live_lanes(instr.op, address, mask, memory.layout.store_size(type)):
        memory.store(type, lane(value, index), at)
    return None


def _read_modify_write(memory: Memory, instr: Instr, data: Sequence[Datum]) -> Datum:
    old, new, operation = _load(memory, instr, data), data[1], instr.attr[2]
    if operation != "xchg":
        new = evaluate(_ATOMIC_UPDATES[operation], instr.type, instr.type, (old, new))
    memory.store(instr.type, new, lane(data[0], 0))
    return old


def _compare_exchange(memory: Memory, instr: Instr, data: Sequence[Datum]) -> Datum:
    address, type = lane(data[0], 0), instr.operands[1].type
    old = memory.load(type, address, _alignment(instr))
    if old == data[1]:
        memory.store(type, data[2], address)
    return old, int(old == data[1])


ACCESSES: dict[Op, Callable[[Memory, Instr, Sequence[Datum]], Datum]] = {
    **dict.fromkeys((ops.GEP, ops.ELEMENT), _address),
    **dict.fromkeys((ops.LOAD, ops.ATOMIC_LOAD), _load),
    **dict.fromkeys((ops.STORE, ops.ATOMIC_STORE), _store),
    **dict.fromkeys((ops.MASKED_LOAD, ops.GATHER, ops.EXPAND_LOAD), _masked_load),
    **dict.fromkeys((ops.MASKED_STORE, ops.SCATTER, ops.COMPRESS_STORE), _masked_store),
    ops.ATOMIC_RMW: _read_modify_write,
    ops.CMPXCHG: _compare_exchange,
}
