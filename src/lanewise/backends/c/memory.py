"""Rewrites addresses as C has them: an array, and an index in its elements.

No pointer into an array is ever formed, so an index that is out of range does no harm unless it is used.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from lanewise.analysis.alias import accessed_type, address_of, underlying_objects
from lanewise.backends.c.expressions import CType
from lanewise.backends.refusal import unsupported
from lanewise.ir import ops
from lanewise.ir.builder import i64
from lanewise.ir.dominators import reverse_postorder
from lanewise.ir.flags import NSW
from lanewise.ir.instructions import Function, Instr
from lanewise.ir.types import I8, I64, PTR, Type, integer
from lanewise.ir.values import ConstInt, Null, Poison, Value, const_int, zero
from lanewise.transforms.legalize.terms import Terms


class Place(NamedTuple):
    """Memory that C has a name for."""

    text: str
    ctype: CType
    is_constant: bool
    is_array: bool = True  # or else `text` is the one element itself


def places_of(pointer: Value, places: Mapping[Value, Place], user: Instr) -> list[Place]:
    roots = [root for root in underlying_objects(pointer) if not isinstance(root, Null | Poison)]
    if not all(root in places for root in roots) or len({places[root].ctype.type for root in roots}) > 1:
        raise unsupported(user, "in C, an array must be an argument or be made here, and have one type of element")
    return [places[root] for root in roots]


def divided(code: Terms, value: Value, divisor: int) -> Value:
    """An exact quotient, which is mostly a factor that is there already."""
    if isinstance(value, ConstInt):
        return const_int(value.type, value.signed // divisor)
    if isinstance(value, Instr) and value.op in (ops.MUL, ops.MUL_CHECKED, ops.SHL):
        first, second = value.operands
        if isinstance(second, ConstInt):
            factor = 1 << second.unsigned if value.op is ops.SHL else second.signed
            if factor % divisor == 0:
                return _product(code, first, i64(factor // divisor))
        elif value.op is not ops.SHL:
            for one, other in ((first, second), (second, first)):
                if factors(one)[0] % divisor == 0:
                    return _product(code, divided(code, one, divisor), other)
    return value if divisor == 1 else code.op(ops.SDIV, value, divisor)


def factors(value: Value) -> tuple[int, list[Value]]:
    """A product's constant factor, and its others."""
    constant, others, pending = 1, [], [value]
    for each in pending:
        if isinstance(each, ConstInt):
            constant *= each.signed
        elif isinstance(each, Instr) and each.op in (ops.MUL, ops.MUL_CHECKED):
            pending += each.operands
        elif isinstance(each, Instr) and each.op is ops.SHL and isinstance(each.operands[1], ConstInt):
            constant <<= each.operands[1].unsigned
            pending.append(each.operands[0])
        else:
            others.append(each)
    return constant, others


def is_product(value: Value, size: int, extents: list[Value]) -> bool:
    constant, others = factors(value)
    for extent in extents:
        factor, unknowns = factors(extent)
        size *= factor
        for unknown in unknowns:
            if unknown not in others:
                return False
            others.remove(unknown)
    return constant == size and not others


def element_offset(code: Terms, element: Instr, start: Value, size: int) -> Value:
    """`start`, plus how many items of `size` bytes an `element` lies from its base."""
    for index, stride in zip(element.operands[1::3], element.operands[3::3], strict=True):
        start = _sum(code, start, _product(code, index, divided(code, stride, size)))
    return start


def _sum(code: Terms, left: Value, right: Value) -> Value:
    return right if left is i64(0) else left if right is i64(0) else code.apply(ops.ADD, left, right, flags=NSW)


def _product(code: Terms, left: Value, right: Value) -> Value:
    if isinstance(left, ConstInt) and isinstance(right, ConstInt):
        return i64(left.signed * right.signed)
    if right is i64(1) or left is i64(0):
        return left
    return right if left is i64(1) else code.apply(ops.MUL, left, right, flags=NSW)


def index_accesses(function: Function, places: Mapping[Value, Place]) -> None:
    """Leaves each access with an address of its own, `getelementptr(array, index)`, and the array's type."""
    _Indexer(places).run(function)


class _Indexer:
    def __init__(self, places: Mapping[Value, Place]) -> None:
        self.places = places
        self.split: dict[Value, tuple[Value, Value]] = {}

    def run(self, function: Function) -> None:
        instructions = [instr for block in reverse_postorder(function) for instr in block.instructions]
        for instr in instructions:
            code = Terms.ahead_of(instr)
            if address := address_of(instr):
                self._access(code, instr, address)
            elif instr.op is ops.PTRTOINT:
                base, index = self._parts(instr.operands[0])
                distance = _product(code, index, i64(self._unit(instr.operands[0], instr).bits // 8))
                instr.replace_with(_sum(code, code.cast(ops.PTRTOINT, base, I64), distance))
            elif instr.type is PTR and instr not in self.places:
                self.split[instr] = self._pointer(code, instr)
        for phi in [instr for instr in instructions if instr.op is ops.PHI and instr in self.split]:
            for value, source in zip(phi.operands, phi.targets, strict=True):
                for new, part in zip(self.split[phi], self._parts(value), strict=True):
                    if isinstance(new, Instr) and new.op is ops.PHI and new.block is phi.block:
                        new.add_incoming(part, source)

    def _parts(self, pointer: Value) -> tuple[Value, Value]:
        return self.split.get(pointer, (pointer, i64(0)))

    def _unit(self, pointer: Value, user: Instr) -> Type:
        return next((place.ctype.type for place in places_of(pointer, self.places, user)), I8)

    def _pointer(self, code: Terms, instr: Instr) -> tuple[Value, Value]:
        size = self._unit(instr, instr).bits // 8
        if instr.op is ops.PHI:
            array = code.phi(PTR)
            array.name = instr.name
            return array, code.phi(I64)
        if instr.op is ops.SELECT:
            bases, indices = zip(*map(self._parts, instr.operands[1:]), strict=True)
            return code.select(instr.operands[0], *bases), code.select(instr.operands[0], *indices)
        base, index = self._parts(instr.operands[0])
        if instr.op is ops.ELEMENT:
            return base, element_offset(code, instr, index, size)
        if instr.op is not ops.GEP or len(instr.operands) != 2 or not instr.attr.bits:
            raise unsupported(instr, "in C, an address must be that of an array's element")
        distance = _product(code, code.resize(instr.operands[1], I64, signed=True), i64(instr.attr.bits // 8))
        return base, _sum(code, index, divided(code, distance, size))

    def _access(self, code: Terms, access: Instr, address: Value) -> None:
        """A complex or a wide number is several elements, the lowest bits first."""
        type, unit, (base, index) = accessed_type(access), self._unit(address, access), self._parts(address)
        if not places_of(address, self.places, access):  # an unassigned variable's, so a check has failed already
            access.replace_with(zero(type))
            return
        if type.bits % unit.bits or type is PTR or type.lanes:
            raise unsupported(access, f"in C, an array of {unit} can't be used as one of {type}")
        whole, piece = integer(type.bits), integer(unit.bits)
        addresses = [code.gep(unit, base, _sum(code, index, i64(part))) for part in range(type.bits // unit.bits)]
        if access.op is ops.STORE:
            value = access.operands[0]
            for part, each in enumerate(addresses):
                if type is not unit:
                    shifted = code.op(ops.LSHR, _as(code, access.operands[0], whole), part * unit.bits)
                    value = _as(code, code.resize(shifted, piece, signed=False), unit)
                code.store(value, each, 1)
            access.erase()
            return
        value, *others = (code.load(unit, each, 1) for each in addresses)
        if others:
            value = code.resize(_as(code, value, piece), whole, signed=False)
        for part, loaded in enumerate(others, start=1):
            wide = code.resize(_as(code, loaded, piece), whole, signed=False)
            value = code.op(ops.OR, value, code.op(ops.SHL, wide, part * unit.bits))
        if isinstance(result := _as(code, value, type), Instr):
            result.name = access.name
        access.replace_with(result)


def _as(code: Terms, value: Value, type: Type) -> Value:
    return value if value.type is type else code.cast(ops.BITCAST, value, type)
