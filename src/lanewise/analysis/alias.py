"""Whether two memory accesses can touch the same bytes."""

from __future__ import annotations

from collections.abc import Callable

from lanewise.ir import ops
from lanewise.ir.flags import INBOUNDS, NSW, VOLATILE
from lanewise.ir.instructions import Function, Instr
from lanewise.ir.layout import DataLayout, layout_of
from lanewise.ir.types import ArrayType, StructType, Type
from lanewise.ir.values import Argument, ConstInt, GlobalVariable, Local, Value
from lanewise.numeric.bits import to_signed

_MOST_SOURCES = 32
_LONGEST_GEP_CHAIN = 8
_LOADS = (ops.LOAD, ops.MASKED_LOAD, ops.GATHER, ops.EXPAND_LOAD)
_STORES = (ops.STORE, ops.MASKED_STORE, ops.SCATTER, ops.COMPRESS_STORE)
_DERIVING = (ops.ELEMENT, ops.GEP, ops.PHI, ops.SELECT)


def address_of(instr: Instr) -> Value | None:
    """The address of a load or store of any shape, unless it is volatile or atomic."""
    if instr.flags & VOLATILE:
        return None
    if instr.op in _LOADS:
        return instr.operands[0]
    return instr.operands[1] if instr.op in _STORES else None


def accessed_type(access: Instr) -> Type:
    return access.operands[0].type if access.op.writes else access.type


def underlying_objects(pointer: Value) -> list[Value]:
    """The pointers that `pointer` may be derived from: arguments, allocations, globals, or any we can't see through."""
    objects = []
    seen = [pointer]
    for value in seen:  # the list grows
        if not isinstance(value, Instr) or value.op not in _DERIVING or len(seen) > _MOST_SOURCES:
            objects.append(value)
            continue
        operands = value.operands
        sources = operands if value.op is ops.PHI else operands[1:] if value.op is ops.SELECT else operands[:1]
        seen += [source for source in dict.fromkeys(sources) if source not in seen]
    return objects


def is_private(value: Value) -> bool:
    """Whether, when the function starts, no other pointer reaches this object's memory."""
    if isinstance(value, Argument):
        return value.noalias
    return isinstance(value, Instr) and (value.op is ops.ALLOCA or value.op is ops.ALLOCATE)


def is_real_array(base: Value) -> bool:
    """Whether an element's base has the memory that its extents promise, unlike a variable that may be unassigned."""
    if isinstance(base, Instr) and base.op is ops.PHI:
        sources = underlying_objects(base)
        return all(isinstance(source, Argument) or is_private(source) for source in sources)
    return isinstance(base, Argument) or is_private(base)


def split_offset(index: Value) -> tuple[Value | None, int]:
    """An integer as a value plus a constant, modulo its width."""
    offset = 0
    while isinstance(index, Instr) and index.op in (ops.ADD, ops.ADD_CHECKED, ops.SUB, ops.SUB_CHECKED):
        base, amount = index.operands
        if not isinstance(amount, ConstInt):
            break
        offset += amount.signed if index.op.commutative else -amount.signed
        index = base
    if isinstance(index, ConstInt):
        return None, to_signed(offset + index.signed, index.type.bits)
    return index, to_signed(offset, index.type.bits)


def subscript_pairs(first: Value, second: Value) -> list[tuple[Value, Value]] | None:
    """Each axis's two indices, if both addresses are elements of one array in which distinct ones are disjoint."""
    if not (isinstance(first, Instr) and isinstance(second, Instr) and first.op is second.op is ops.ELEMENT):
        return None
    left, right = first.operands, second.operands
    if not first.flags & second.flags & INBOUNDS or left[0] is not right[0]:
        return None
    if left[2::3] != right[2::3] or left[3::3] != right[3::3]:
        return None
    return list(zip(left[1::3], right[1::3], strict=True))


def differ_by_constant(first: Value, second: Value) -> bool:
    (left, left_offset), (right, right_offset) = split_offset(first), split_offset(second)
    return left is right and left_offset != right_offset


class Aliases:
    """Answers for one function. Where two addresses share a value, it must be the same instance in both."""

    __slots__ = ("_escapes", "_function", "_objects")

    def __init__(self, function: Function) -> None:
        self._function = function
        self._objects: dict[Value, list[Value]] = {}
        self._escapes: dict[Value, bool] = {}

    def objects(self, pointer: Value) -> list[Value]:
        if pointer not in self._objects:
            self._objects[pointer] = underlying_objects(pointer)
        return self._objects[pointer]

    def may_share_object(self, first: Value, second: Value) -> bool:
        """Whether two pointers may point into the same object, at any offsets and on any trips of any loops.

        A constant counts as sharing with nothing: no store can touch it, and the order of loads doesn't matter.
        """
        others = self.objects(second)
        return any(self._may_be_same(one, other) for one in self.objects(first) for other in others)

    def may_alias(
        self, access: Instr, other: Instr, differ: Callable[[Value, Value], bool] = differ_by_constant
    ) -> bool:
        """Whether `other`, any instruction that reads or writes, may touch what the load or store `access` does.

        `differ` says whether an index of `access` is sure not to equal one of `other`.
        """
        first, second = address_of(access), address_of(other)
        if other.op is ops.ALLOCATE:
            return False
        if first is None:
            return True
        if second is None:
            return not all(map(self._is_hidden, self.objects(first)))
        if not self.may_share_object(first, second):
            return False
        types = accessed_type(access), accessed_type(other)
        if pairs := subscript_pairs(first, second):
            # A vector covers more than the element that it starts at.
            return types[0] is not types[1] or types[0].lanes > 0 or not any(differ(*pair) for pair in pairs)
        if first.type.lanes or second.type.lanes:
            return True
        layout = layout_of(self._function)
        (left, left_offset), (right, right_offset) = split_address(first, layout), split_address(second, layout)
        distance = to_signed(right_offset - left_offset, layout.index_bits(first.type))
        return left != right or -layout.store_size(types[1]) < distance < layout.store_size(types[0])

    def _may_be_same(self, first: Value, second: Value) -> bool:
        if any(isinstance(each, GlobalVariable) and each.is_constant for each in (first, second)):
            return False
        if first is second:
            return True
        if isinstance(first, GlobalVariable) and isinstance(second, GlobalVariable):
            return False
        for private, other in ((first, second), (second, first)):
            if not is_private(private):
                continue
            if not isinstance(other, Instr) or is_private(other):
                return False
            if other.op not in _DERIVING and not self._has_escaped(private):
                return False
        return True

    def _is_hidden(self, value: Value) -> bool:
        """Whether no callee, and no other thread, can change or see the object."""
        if isinstance(value, GlobalVariable):
            return value.is_constant
        return is_private(value) and not self._has_escaped(value)

    def _has_escaped(self, pointer: Value) -> bool:
        if pointer not in self._escapes:
            self._escapes[pointer] = _escapes(pointer)
        return self._escapes[pointer]


def _escapes(pointer: Value) -> bool:
    """Whether the pointer is put to any use but plain loads, stores and comparisons."""
    derived = {pointer: None}
    pending = [pointer]
    while pending:
        value = pending.pop()
        assert isinstance(value, Local)
        for user, uses in value.users.items():
            if user.op in _DERIVING:
                if user not in derived:
                    derived[user] = None
                    pending.append(user)
            elif user.op is not ops.ICMP and (address_of(user) is not value or uses > 1):
                return True
    return False


def split_address(pointer: Value, layout: DataLayout) -> tuple[dict[Value, int], int]:
    """An address as a sum of multiples of values, and a constant number of bytes."""
    terms: dict[Value, int] = {}
    offset = 0
    index_bits = layout.index_bits(pointer.type)
    for _ in range(_LONGEST_GEP_CHAIN):
        if not isinstance(pointer, Instr) or pointer.op is not ops.GEP:
            break
        type: Type = pointer.attr
        for position, index in enumerate(pointer.operands[1:]):
            if position and isinstance(type, StructType) and isinstance(index, ConstInt):
                offset += layout.field_offset(type, index.signed)
                type = type.fields[index.signed]
                continue
            if position:
                type = type.element if isinstance(type, ArrayType) else type.scalar
            variable, constant = _split_index(index, index_bits)
            offset += constant * layout.size(type)
            if variable:
                terms[variable] = terms.get(variable, 0) + layout.size(type)
        pointer = pointer.operands[0]
    return {**terms, pointer: 1}, offset


def _split_index(index: Value, index_bits: int) -> tuple[Value | None, int]:
    """A narrow index is sign-extended, so a constant can be taken out of it only if the sum doesn't wrap."""
    if index.type.bits >= index_bits or isinstance(index, ConstInt):
        return split_offset(index)
    if isinstance(index, Instr) and index.op is ops.ADD and index.flags & NSW:
        base, amount = index.operands
        if isinstance(amount, ConstInt):
            return base, amount.signed
    return index, 0
