"""Without a heap: a small new array becomes a local one, and any other a buffer that the caller gives."""

from __future__ import annotations

from collections.abc import Mapping

from lanewise.analysis.alias import accessed_type, address_of, underlying_objects
from lanewise.analysis.loops import Loops
from lanewise.backends.c.expressions import c_integer, c_type
from lanewise.backends.c.memory import divided
from lanewise.backends.refusal import unsupported
from lanewise.firmware.data import Datum, Number
from lanewise.firmware.interface import Interface
from lanewise.firmware.overwriting import is_overwritten
from lanewise.firmware.refusals import ARRAY_INSTEAD, NO_LISTS
from lanewise.ir import ops
from lanewise.ir.builder import i64
from lanewise.ir.dominators import Dominators
from lanewise.ir.flags import INBOUNDS
from lanewise.ir.instructions import Function, Instr
from lanewise.ir.types import I64, PTR, FloatType
from lanewise.ir.values import TRUE, Argument, ConstInt, Value, zero
from lanewise.runtime.glue import Glue
from lanewise.transforms.edges import split_after
from lanewise.transforms.legalize.terms import Terms

_MOST_LOCAL_BYTES = 256
_SYMBOLS = {ops.ADD: "+", ops.SUB: "-", ops.MUL: "*", ops.SDIV: "/", ops.UDIV: "/", ops.FLOOR_DIV: "/"}
_FUNCTIONS = {ops.SMIN: "min", ops.UMIN: "min", ops.SMAX: "max", ops.UMAX: "max"}


def replace_allocations(interface: Interface, returned: Mapping[Value, Number]) -> dict[Value, Datum]:
    """`returned` has the elements of the arrays that are results."""
    function = interface.function
    allocations = [instr for instr in function.instructions() if instr.op is ops.ALLOCATE]
    _refuse_survivors(function, allocations)
    numbers = [returned.get(each) or _accessed_as(function, each) for each in allocations]
    return {
        allocation: _replace(interface, allocation, number, allocation in returned)
        for allocation, number in zip(allocations, numbers, strict=True)
    }


def _refuse_survivors(function: Function, allocations: list[Instr]) -> None:
    for loop in Loops(Dominators(function)).all:
        carried = [root for phi in loop.header.phis if phi.type is PTR for root in underlying_objects(phi)]
        for allocation in allocations:
            if allocation in carried and allocation.block in loop.blocks:
                cause = "an export has no heap, and this array outlives the trip of the loop that makes it"
                raise unsupported(allocation, cause, "make the arrays ahead of the loop, and swap or copy them in it")


def _accessed_as(function: Function, allocation: Instr) -> Number:
    accesses = [(instr, address_of(instr)) for instr in function.instructions()]
    types = [
        accessed_type(instr) for instr, address in accesses if address and allocation in underlying_objects(address)
    ]
    if PTR in types:
        raise unsupported(allocation, NO_LISTS, ARRAY_INSTEAD)
    type = min(types, key=lambda type: (type.bits, not isinstance(type, FloatType)), default=c_integer(8).type)
    return Number(c_type(type) if type.bits <= 64 else c_integer(64, False))


def _replace(interface: Interface, allocation: Instr, number: Number, is_returned: bool) -> Datum:
    code, (size, zeroed) = Terms.ahead_of(allocation), allocation.operands
    name = interface.names.claim(allocation.name or ("result" if is_returned else "scratch"))
    items = divided(code, size, number.size)
    datum = Datum(name, number, (0,), Argument(PTR, name, noalias=True))
    datum.is_written = True
    if isinstance(items, ConstInt) and items.unsigned * number.size <= _MOST_LOCAL_BYTES and not is_returned:
        datum.shape = (items.unsigned,)
        interface.data.append(datum)
        interface.locals.append(datum)
    else:
        sizes = {value: each.text for value, each in interface.first_values.items()}
        sizes |= {each.argument: each.name for each in interface.parameters if each.role in ("length", "value")}
        needed = _formula(items, sizes)
        amount = f"{needed} of" if needed else f"the array that line {allocation.loc and allocation.loc.line} makes, of"
        purpose = "a result" if is_returned else "working memory"
        interface.add_pointer("buffer", datum, f"{purpose}: room for {amount} {number.note or number.ctype.name}")
        capacity = Argument(I64, f"room_in_{name}")
        interface.add_size("capacity", f"{name}_capacity", capacity, datum)
        interface.allocated_at[datum] = allocation.loc
        for check in [each for each in allocation.block.body if _limits_length(each, items)]:
            check.erase()  # a capacity is under that limit
        code.check(code.test("sle", items, capacity), allocation.attr)
    if zeroed is TRUE and not is_overwritten(allocation):
        _fill_with_zeros(allocation, datum, divided(code, size, number.ctype.bits // 8))
    allocation.replace_with(datum.root)
    return datum


def _limits_length(check: Instr, length: Value) -> bool:
    return check.op is ops.CHECK and check.attr.exception == "MemoryError" and check.operands[1:] == [length]


def _fill_with_zeros(allocation: Instr, datum: Datum, length: Value) -> None:
    """A loop, since an object can't count on `memset`."""
    block, type = allocation.block, datum.number.ctype.type
    rest, module = split_after(allocation, "zeroed"), block.function.module
    assert module is not None
    if block.is_finished:
        block.terminator.erase()
    code = Glue.inside_of(module, block, allocation.loc)
    with code.counting(length) as index:
        assert isinstance(index, Instr)
        index.name, index.block.origin = "i", allocation.loc
        code.store(zero(type), code.element(datum.root, [(index, length, i64(type.bits // 8))], INBOUNDS), 1)
    code.jump(rest)


def _formula(value: Value, sizes: Mapping[Value, str], is_operand: bool = False) -> str | None:
    """For the reader of a header. None if the parameters alone don't give it."""
    if value in sizes or not isinstance(value, Instr):
        return str(value.signed) if isinstance(value, ConstInt) else sizes.get(value)
    op, operands = ops.UNCHECKED.get(value.op, value.op), list(value.operands)
    if op in (ops.SEXT, ops.ZEXT):
        return _formula(operands[0], sizes, is_operand)
    if op in (ops.SHL, ops.LSHR, ops.ASHR) and isinstance(operands[1], ConstInt):
        op, operands[1] = ops.MUL if op is ops.SHL else ops.SDIV, i64(1 << operands[1].unsigned)
    if op is ops.ADD and isinstance(operands[1], ConstInt) and operands[1].signed < 0:
        op, operands[1] = ops.SUB, i64(-operands[1].signed)
    if op not in _SYMBOLS and op not in _FUNCTIONS:
        return None
    is_sum = op in (ops.ADD, ops.SUB)
    left, right = (
        _formula(operands[0], sizes, op in _SYMBOLS and not is_sum),
        _formula(operands[1], sizes, op in _SYMBOLS),
    )
    if left is None or right is None:
        return None
    if op in _FUNCTIONS:
        return f"{_FUNCTIONS[op]}({left}, {right})"
    return f"({left} {_SYMBOLS[op]} {right})" if is_operand else f"{left} {_SYMBOLS[op]} {right}"
