"""Turns addresses into integers, and finds the variable, if any, that each access goes to.

Vulkan has no pointers into a function's or a workgroup's variables. So such a variable is an array of the type that it
is accessed as, and a pointer into it is an offset in bytes.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from lanewise.analysis.alias import accessed_type, address_of, underlying_objects
from lanewise.backends.refusal import uncallable_on_gpu, unsupported
from lanewise.errors import CompileError
from lanewise.ir import ops
from lanewise.ir.builder import i64
from lanewise.ir.flags import VOLATILE
from lanewise.ir.instructions import Function, Instr
from lanewise.ir.layout import layout_of
from lanewise.ir.types import I1, I8, I64, ArrayType, PointerType, StructType, Type, array, integer
from lanewise.ir.values import (
    ConstAggregate,
    Constant,
    ConstInt,
    GlobalVariable,
    Null,
    Value,
    const_aggregate,
    const_int,
    zero,
)
from lanewise.targets.gpu import SHARED
from lanewise.transforms.legalize.terms import Terms, cut, joined

BY_FIELDS = "access its fields one by one, and return a struct through a pointer"
_DERIVING = (ops.ELEMENT, ops.GEP, ops.PHI, ops.SELECT)


class Variable(NamedTuple):
    source: Value
    type: ArrayType
    initializer: Constant | None
    is_shared: bool


def widen_truths_in_memory(function: Function) -> None:
    """An i1 is stored as a byte."""
    for instr in [instr for instr in function.instructions() if address_of(instr) and accessed_type(instr) is I1]:
        code = Terms.ahead_of(instr)
        if instr.op is ops.STORE:
            instr.set_operand(0, code.resize(instr.operands[0], I8, signed=False))
        else:
            instr.replace_with(code.resize(code.load(I8, instr.operands[0], 1), I1, signed=False))


def lower_addresses(function: Function) -> dict[Instr, Variable]:
    """Gives the variable of each access that has one."""
    accesses: dict[Instr, Variable] = {}
    for source in _variables(function):
        found = list(_accesses(function, source))
        if found:
            _refuse_aggregates(found)
            least = min(accessed_type(access).bits for access in found)
            found = [piece for access in found for piece in _in_pieces(access, integer(least))]
            accesses |= dict.fromkeys(found, _variable(function, source, found))
    for instr in list(function.instructions()):
        if instr.op is ops.ELEMENT or instr.op is ops.GEP:
            code = Terms.ahead_of(instr)
            address: Value = code.cast(ops.PTRTOINT, instr.operands[0], I64)
            for index, scale in _terms(instr):
                offset = code.resize(index, I64, signed=True)
                address = code.op(ops.ADD, address, offset if scale is i64(1) else code.op(ops.MUL, offset, scale))
            instr.replace_with(code.cast(ops.INTTOPTR, address, instr.type))
    return accesses


def _terms(address: Instr) -> Iterator[tuple[Value, Value]]:
    """The products whose sum is the offset from the base."""
    if address.op is ops.ELEMENT:
        yield from zip(address.operands[1::3], address.operands[3::3], strict=True)
        return
    layout = layout_of(address.block.function)
    type: Type = array(address.attr, 0)
    for index in address.operands[1:]:
        if isinstance(type, StructType):
            assert isinstance(index, ConstInt)
            yield i64(layout.field_offset(type, index.unsigned)), i64(1)
            type = type.fields[index.unsigned]
        else:
            type = type.element if isinstance(type, ArrayType) else type.scalar
            yield index, i64(layout.size(type))


def _variables(function: Function) -> list[Value]:
    values = (value for instr in function.instructions() for value in (instr, *instr.operands))
    return [
        value
        for value in dict.fromkeys(values)
        if isinstance(value, GlobalVariable) or (isinstance(value, Instr) and value.op is ops.ALLOCA)
    ]


def _accesses(function: Function, source: Value) -> Iterator[Instr]:
    users = [instr for instr in function.instructions() if source in instr.operands]
    derived = {source}
    for user in users:  # the list grows
        if user.op in _DERIVING and user not in derived:
            derived.add(user)
            users += user.users
    for user in dict.fromkeys(users):
        address = address_of(user)
        if address in derived and (user.op is ops.LOAD or user.operands[0] not in derived):
            assert address is not None
            if underlying_objects(address) != [source]:
                raise _refusal(user, "a name that is bound to either of two arrays, if one is made inside the loop")
            yield user
        elif user not in derived:
            if user.callee and not user.callee.blocks:
                raise uncallable_on_gpu(user)
            use = "a volatile access" if user.flags & VOLATILE else f"`{user.op.name}`"
            raise _refusal(user, f"the address of a local or global variable in {use}")


def _refuse_aggregates(accesses: list[Instr]) -> None:
    for access in accesses:
        if not accessed_type(access).bits:
            raise _refusal(access, f"an access to a whole {accessed_type(access)}", BY_FIELDS)


def _in_pieces(access: Instr, piece: Type) -> list[Instr]:
    """Replaces an access to a variable that is also accessed in smaller pieces, as a C struct is."""
    code, type, address = Terms.ahead_of(access), accessed_type(access), address_of(access)
    assert address is not None
    if type.bits == piece.bits:
        return [access]
    places = [code.gep(piece, address, i64(index)) for index in range(type.bits // piece.bits)]
    if access.op is ops.LOAD:
        pieces = [code.load(piece, place, 1) for place in places]
        access.replace_with(joined(code, pieces, type))
    else:
        pieces = [code.store(*pair, 1) for pair in zip(cut(code, access.operands[0], piece), places, strict=True)]
        access.erase()
    return pieces


def _variable(function: Function, source: Value, accesses: list[Instr]) -> Variable:
    layout, element = layout_of(function), accessed_type(accesses[0])
    is_shared = isinstance(source.type, PointerType) and source.type.address_space == SHARED
    if isinstance(source, Instr):
        if source.operands:
            raise _refusal(source, "an `alloca` with a count")
        return Variable(source, array(element, layout.size(source.attr[0]) // layout.size(element)), None, False)
    assert isinstance(source, GlobalVariable)
    length = layout.size(source.content_type) // layout.size(element)
    if is_shared:
        return Variable(source, array(element, length), None, True)
    items = tuple(_scalars(source.initializer)) if source.initializer and source.is_constant else ()
    if not items or sum(item.type.bits for item in items) != length * element.bits:
        cause = f"the global @{source.name}, which is no constant table without padding"
        raise _refusal(accesses[0], cause, "pass its address as an argument")
    if any(item.type is not element for item in items):
        items = _recut(items, integer(element.bits))
    type = array(items[0].type, length)
    return Variable(source, type, const_aggregate(type, items), False)


def _recut(items: tuple[Constant, ...], piece: Type) -> tuple[Constant, ...]:
    content = b"".join(
        getattr(item, "pattern", getattr(item, "unsigned", 0)).to_bytes(item.type.bits // 8, "little") for item in items
    )
    starts = range(0, len(content), size := piece.bits // 8)
    return tuple(const_int(piece, int.from_bytes(content[start : start + size], "little")) for start in starts)


def _scalars(constant: Constant) -> Iterator[Constant]:
    if isinstance(constant, ConstAggregate):
        for element in constant.elements:
            yield from _scalars(element)
    elif isinstance(constant, Null) and isinstance(constant.type, ArrayType):
        yield from list(_scalars(zero(constant.type.element))) * constant.type.length
    else:
        yield constant


def _refusal(instr: Instr, what: str, fix: str | None = None) -> CompileError:
    return unsupported(instr, f"SPIR-V can't express {what}", fix)
