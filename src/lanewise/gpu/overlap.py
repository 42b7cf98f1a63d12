"""The test, at run time, that overlapping arguments still leave a loop's iterations independent."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from lanewise.analysis.alias import address_of, underlying_objects
from lanewise.ir import ops
from lanewise.ir.instructions import Block, Instr
from lanewise.ir.values import FALSE, TRUE, Value
from lanewise.runtime.glue import Glue
from lanewise.runtime.overlap import apart
from lanewise.runtime.unboxing import ArrayArgument


def iterations_stay_apart(code: Glue, blocks: Iterable[Block], arrays: Sequence[ArrayArgument]) -> Value:
    """Two arrays may be one and the same, as in `scale(x, out=x)`, if all their accesses have the same subscripts."""
    accesses = [(instr, address) for block in blocks for instr in block.body if (address := address_of(instr))]
    reaching = [[pair for pair in accesses if _may_reach(pair[1], array)] for array in arrays]
    conditions: list[Value] = []
    for written, own in zip(arrays, reaching, strict=True):
        if any(instr.writes for instr, _ in own):
            conditions += apart(code, [written], [True])
            for other, theirs in zip(arrays, reaching, strict=True):
                if other is not written and theirs:
                    in_step = _in_step([address for _, address in (*own, *theirs)], (written.data, other.data))
                    disjoint = code.fold(ops.AND, list(apart(code, [written, other], [True, False])))
                    conditions.append(code.op(ops.OR, disjoint, _same_view(code, written, other) if in_step else FALSE))
    return code.fold(ops.AND, conditions) if conditions else TRUE


def _may_reach(address: Value, array: ArrayArgument) -> bool:
    sources = underlying_objects(address)
    return array.data in sources or any(isinstance(each, Instr) and each.op is not ops.ALLOCATE for each in sources)


def _in_step(addresses: Sequence[Value], bases: Sequence[Value]) -> bool:
    subscripts = set()
    for address in addresses:
        if not isinstance(address, Instr) or address.op is not ops.ELEMENT or address.operands[0] not in bases:
            return False
        subscripts.add(tuple(map(_as_written, address.operands[1::3])))
    return len(subscripts) == 1


def _as_written(index: Value) -> Value:
    return index.operands[0] if isinstance(index, Instr) and index.op is ops.SUBSCRIPT else index


def _same_view(code: Glue, first: ArrayArgument, second: ArrayArgument) -> Value:
    forms = [(array.kind.ndim, array.kind.layout, array.kind.element.itemsize) for array in (first, second)]
    if forms[0] != forms[1]:
        return FALSE
    pairs = zip(*((array.data, *array.extents, *array.strides) for array in (first, second)), strict=True)
    return code.fold(ops.AND, [code.test("eq", *pair) for pair in pairs])
