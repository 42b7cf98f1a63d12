"""Makes a function fit for a GPU, where nothing is allocated and nothing raises.

Such a routine returns a struct. If it can fail, the struct opens with the number of the failed check, counting from 1,
or else 0, and the words of that check's values. The parts of its results follow.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from lanewise.analysis.alias import accessed_type, address_of, underlying_objects
from lanewise.backends.refusal import unsupported
from lanewise.gpu.parts import from_parts, packed, part_types, take_parts, to_parts
from lanewise.gpu.scratch import LARGEST_PRIVATE, clear, needs_room
from lanewise.ir import ops
from lanewise.ir.builder import Builder, i64
from lanewise.ir.instructions import Function, Instr, Location, Site
from lanewise.ir.types import I8, I32, I64, VOID, StructType, Type, array, struct
from lanewise.ir.values import FALSE, ConstAggregate, Constant, ConstInt, Value, const_int, zero
from lanewise.transforms.dce import eliminate_dead_code
from lanewise.transforms.legalize.expansions import signed_overflow
from lanewise.transforms.legalize.terms import Terms, cut


class Check(NamedTuple):
    site: Site
    place: Location | None
    value_types: tuple[Type, ...]


class Routine:
    """`function` returns nothing, or a struct of `results`. Its checks are added to `checks`."""

    def __init__(self, function: Function, results: Sequence[Type], checks: list[Check]) -> None:
        self.function, self._results = function, results
        function.attributes = {"noinline": None}  # a check leaves the function that it is in
        _allocate_locally(function)
        tests = [_as_plain_check(instr) for instr in list(function.instructions()) if instr.op.checks]
        for test in tests:
            _number(test, checks)
        longest = max(tests, key=lambda test: len(test.operands), default=None)
        self.failure_types = [value.type for value in longest.operands[1:]] if longest else []
        self._return_parts()
        take_parts(function)
        eliminate_dead_code(function)

    def _return_parts(self) -> None:
        fields = (*self.failure_types, *(part for type in self._results for part in part_types(type)))
        self.function.return_type = struct(fields, False) if fields else VOID
        for block in self.function.blocks:
            end = block.terminator
            if end.op is ops.RET and fields:
                code = Builder.ahead_of(end)
                parts = [part for result in _unpacked(code, end.operands) for part in to_parts(code, result)]
                end.set_operands([packed(code, [*map(zero, self.failure_types), *parts])])

    def call(self, code: Builder, parts: Sequence[Value]) -> tuple[list[Value], list[Value]]:
        """Gives the failure's fields, and the results."""
        fields = _unpacked(code, [code.call(self.function.return_type, self.function, *parts)])
        remaining = iter(fields[len(self.failure_types) :])
        return fields[: len(self.failure_types)], [from_parts(code, remaining, type) for type in self._results]


def _unpacked(code: Builder, values: Sequence[Value]) -> list[Value]:
    return [
        _field(code, value, index, type)
        for value in values
        if isinstance(value.type, StructType)
        for index, type in enumerate(value.type.fields)
    ]


def _field(code: Builder, value: Value, index: int, type: Type) -> Value:
    """Takes what was put in, where it can: a wide integer can't be legalized inside a struct."""
    while isinstance(value, Instr) and value.op is ops.INSERTVALUE:
        if value.attr == (index,):
            return value.operands[1]
        value = value.operands[0]
    if isinstance(value, Constant):
        return value.elements[index] if isinstance(value, ConstAggregate) else zero(type)
    return code.emit(ops.EXTRACTVALUE, type, (value,), (index,))


def _as_plain_check(instr: Instr) -> Instr:
    if instr.op is ops.CHECK:
        return instr
    code, (left, right) = Builder.ahead_of(instr), instr.operands
    if instr.op is ops.SUBSCRIPT:
        result: Value = code.select(code.icmp("slt", left, zero(left.type)), code.apply(ops.ADD, left, right), left)
        ok = code.icmp("ult", result, right)
    else:
        result, overflows = signed_overflow(Terms.ahead_of(instr), ops.UNCHECKED[instr.op], left, right)
        ok = code.invert(overflows)
    check = code.check(ok, instr.attr, left, right)
    instr.replace_with(result)
    return check


def _number(test: Instr, checks: list[Check]) -> None:
    ok, *values = test.operands
    check = Check(test.attr, test.loc, tuple(value.type for value in values))
    if check not in checks:
        checks.append(check)
    words = [word for value in values for word in cut(Builder.ahead_of(test), value, I64)]
    test.set_operands([ok, const_int(I32, checks.index(check) + 1), *words])


def _allocate_locally(function: Function) -> None:
    for instr in [instr for instr in function.instructions() if instr.op is ops.ALLOCATE]:
        size, zeroed = instr.operands
        if needs_room(instr):
            cause = (
                f"outside a prange loop, a GPU's new array must have a constant size of at most {LARGEST_PRIVATE} "
                "bytes, and a name of its own"
            )
            raise unsupported(instr, cause, "pass the array in as an argument")
        assert isinstance(size, ConstInt)
        accesses = (
            each for each in function.instructions() if (address := address_of(each)) and _is_in(address, instr)
        )
        item = next(map(accessed_type, accesses), I8)
        entry = Builder(function.entry, function.entry.instructions[0])
        local = entry.alloca(array(I8, max(size.unsigned, item.bits // 8)), 16)
        if zeroed is not FALSE:
            clear(instr, local, item, i64(8 * size.unsigned // item.bits))
        instr.replace_with(local)


def _is_in(address: Value, allocation: Instr) -> bool:
    return allocation in underlying_objects(address)
