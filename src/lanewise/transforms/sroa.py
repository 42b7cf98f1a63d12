"""Splits a struct or an array on the stack into a slot for each scalar, which `mem2reg` can then promote.

Every access must be at a constant offset and take whole scalars. Copies, and the wider loads and stores by which C
passes small structs, are first spelled out scalar by scalar.
"""

from __future__ import annotations

from typing import NamedTuple

from lanewise.analysis.alias import accessed_type, split_address
from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.flags import VOLATILE
from lanewise.ir.instructions import Function, Instr
from lanewise.ir.layout import DataLayout, layout_of
from lanewise.ir.types import I8, ArrayType, FloatType, IntType, PointerType, StructType, Type, integer
from lanewise.ir.values import FALSE, ConstInt, Value, const_int, poison, zero

_LARGEST_SLOT = 128  # bytes
_COPIES = ("llvm.memcpy.p", "llvm.memmove.p")
_FILL = "llvm.memset.p"


class _Piece(NamedTuple):
    offset: int
    type: Type


def split_slots(function: Function) -> bool:
    changed, layout = False, layout_of(function)
    for slot in function.entry.body:
        if slot.op is ops.ALLOCA and not slot.operands and isinstance(slot.attr[0], StructType | ArrayType):
            changed |= layout.size(slot.attr[0]) <= _LARGEST_SLOT and _Split(slot, layout).run()
    return changed


def _scalars(type: Type, layout: DataLayout, start: int = 0) -> list[_Piece]:
    if not layout.size(type):
        return []
    if isinstance(type, StructType):
        places = [(field, layout.field_offset(type, index)) for index, field in enumerate(type.fields)]
    elif isinstance(type, ArrayType):
        places = [(type.element, index * layout.size(type.element)) for index in range(type.length)]
    else:
        return [_Piece(start, type)]
    return [piece for member, offset in places for piece in _scalars(member, layout, start + offset)]


def _callee_name(instr: Instr) -> str:
    return instr.callee.name if instr.callee else ""


class _Split:
    def __init__(self, slot: Instr, layout: DataLayout) -> None:
        self._slot, self._layout = slot, layout
        self._size = layout.size(slot.attr[0])
        scalars = dict(_scalars(slot.attr[0], layout))
        self._types: dict[int, Type] = {}  # by offset, with padding as bytes, where a union may keep data
        offset = 0
        while offset < self._size:
            self._types[offset] = scalars.get(offset, I8)
            offset += layout.store_size(self._types[offset])

    def run(self) -> bool:
        uses = self._uses()
        if uses is None or not all(map(self._is_plain, self._types.values())):
            return False
        if not all(self._can_split(user, offset) for user, _, offset in uses):
            return False
        builder = Builder.ahead_of(self._slot)
        slots = {offset: builder.alloca(type, self._layout.alignment(type)) for offset, type in self._types.items()}
        for user, address, offset in uses:
            if not _callee_name(user).startswith("llvm.lifetime."):
                self._spell_out(user, address, offset, slots)
            user.erase()
        doomed = [self._slot]
        for address in doomed:
            doomed += address.users
        for address in reversed(doomed):
            address.erase()
        return True

    def _is_plain(self, type: Type) -> bool:
        """Whether it is a scalar that keeps all the bits of its bytes."""
        return not type.lanes and self._layout.scalar_bits(type) == 8 * self._layout.store_size(type) > 0

    def _uses(self) -> list[tuple[Instr, Value, int]] | None:
        """Each instruction that takes an address in the slot, with that address and its offset."""
        uses: dict[Instr, tuple[Instr, Value, int]] = {}
        addresses = [(self._slot, 0)]
        for address, offset in addresses:
            for user, count in address.users.items():
                if count > 1 or user in uses:
                    return None
                if user.op is not ops.GEP:
                    uses[user] = (user, address, offset)
                    continue
                terms, total = split_address(user, self._layout)
                if user.type.lanes or list(terms) != [self._slot]:
                    return None
                addresses.append((user, total))
        return list(uses.values())

    def _covered(self, start: int, size: int) -> list[_Piece] | None:
        """The scalars that make up exactly these bytes, with offsets from `start`."""
        if start not in self._types or (start + size not in self._types and start + size != self._size):
            return None
        return [_Piece(at - start, type) for at, type in self._types.items() if start <= at < start + size]

    def _can_split(self, user: Instr, offset: int) -> bool:
        name = _callee_name(user)
        if user.op is ops.LOAD or (user.op is ops.STORE and not self._is_address(user.operands[0])):
            return not user.flags & VOLATILE and self._can_hold(accessed_type(user), offset)
        if name.startswith((*_COPIES, _FILL)):
            source, length, volatile = user.operands[2:5]
            is_plain = volatile is FALSE and (name.startswith(_COPIES) or source is zero(I8))
            return is_plain and isinstance(length, ConstInt) and bool(self._covered(offset, length.unsigned))
        return name.startswith("llvm.lifetime.")

    def _is_address(self, value: Value) -> bool:
        while isinstance(value, Instr) and value.op is ops.GEP:
            value = value.operands[0]
        return value is self._slot

    def _members(self, type: Type) -> list[_Piece]:
        """The fields, elements or lanes of a value."""
        if isinstance(type, StructType):
            return [_Piece(self._layout.field_offset(type, index), field) for index, field in enumerate(type.fields)]
        member, count = (type.element, type.length) if isinstance(type, ArrayType) else (type.scalar, type.lanes)
        step = self._layout.store_size(member) if type.lanes else self._layout.size(member)
        return [_Piece(index * step, member) for index in range(count)]

    def _can_hold(self, type: Type, offset: int) -> bool:
        pieces = self._covered(offset, self._layout.store_size(type))
        if not pieces:
            return False
        if isinstance(type, StructType | ArrayType) or type.lanes:
            return all(self._can_hold(member, offset + at) for at, member in self._members(type))
        if isinstance(type, PointerType):
            return pieces == [_Piece(0, type)]
        is_numbers = all(isinstance(piece.type, IntType | FloatType) for piece in pieces)
        can_join = isinstance(type, IntType) and not self._layout.is_big_endian
        return self._is_plain(type) and is_numbers and (len(pieces) == 1 or can_join)

    def _spell_out(self, user: Instr, address: Value, offset: int, slots: dict[int, Instr]) -> None:
        builder = Builder.ahead_of(user)
        if user.op is ops.LOAD:
            user.replace_uses(self._load(builder, user.type, offset, slots))
            return
        if user.op is ops.STORE:
            self._store(builder, user.operands[0], offset, slots)
            return
        target, source, length = user.operands[1:4]
        assert isinstance(length, ConstInt)
        for at, type in self._covered(offset, length.unsigned) or ():
            own = slots[offset + at]
            if _callee_name(user).startswith(_FILL):
                builder.store(zero(type), own, own.attr[1])
                continue
            other = source if target is address else target
            place = builder.gep(I8, other, const_int(integer(self._layout.index_bits(other.type)), at))
            if target is address:
                builder.store(builder.load(type, place, 1), own, own.attr[1])
            else:
                builder.store(builder.load(type, own, own.attr[1]), place, 1)

    def _load(self, builder: Builder, type: Type, offset: int, slots: dict[int, Instr]) -> Value:
        value: Value = poison(type)
        if isinstance(type, StructType | ArrayType) or type.lanes:
            for index, (at, member) in enumerate(self._members(type)):
                part = self._load(builder, member, offset + at, slots)
                if type.lanes:
                    value = builder.insert(value, part, index)
                else:
                    value = builder.emit(ops.INSERTVALUE, type, (value, part), (index,))
            return value
        pieces = self._covered(offset, self._layout.store_size(type)) or []
        parts = [builder.load(each, slots[offset + at], self._layout.alignment(each)) for at, each in pieces]
        if len(parts) == 1:
            return _as(builder, parts[0], type)
        value = zero(type)
        for piece, part in zip(pieces, parts, strict=True):
            bits = builder.cast(ops.ZEXT, _as(builder, part, integer(piece.type.bits)), type)
            value = builder.apply(ops.OR, value, builder.apply(ops.SHL, bits, const_int(type, 8 * piece.offset)))
        return value

    def _store(self, builder: Builder, value: Value, offset: int, slots: dict[int, Instr]) -> None:
        type = value.type
        if isinstance(type, StructType | ArrayType) or type.lanes:
            for index, (at, member) in enumerate(self._members(type)):
                if type.lanes:
                    part = builder.extract(value, index)
                else:
                    part = builder.emit(ops.EXTRACTVALUE, member, (value,), (index,))
                self._store(builder, part, offset + at, slots)
            return
        pieces = self._covered(offset, self._layout.store_size(type)) or []
        for piece in pieces:
            bits = value
            if len(pieces) > 1:
                shifted = builder.apply(ops.LSHR, value, const_int(type, 8 * piece.offset))
                bits = builder.cast(ops.TRUNC, shifted, integer(piece.type.bits))
            own = slots[offset + piece.offset]
            builder.store(_as(builder, bits, piece.type), own, own.attr[1])


def _as(builder: Builder, value: Value, type: Type) -> Value:
    return value if value.type is type else builder.cast(ops.BITCAST, value, type)
