"""If-conversion: each `If` is dissolved, and the steps in it that have an effect get a guard."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence

from lanewise.analysis.regions import If, Item, Repeat, Step, Writer
from lanewise.ir import ops
from lanewise.ir.ops import Op
from lanewise.ir.values import FALSE, TRUE, Value
from lanewise.vectorizer.nest import Nest

_MOST_CONDITIONS = 12
_LOGIC: dict[Op, Callable[..., int]] = {
    ops.AND: operator.and_,
    ops.OR: operator.or_,
    ops.XOR: operator.xor,
    ops.SELECT: lambda condition, if_true, if_false: (condition & if_true) | (~condition & if_false),
}


def dissolve_ifs(nest: Nest, loop: Repeat) -> None:
    nested, loop.body = loop.body, []
    _dissolve(nest, nested, Writer(loop.body, loop.loop.header.terminator), TRUE, 1.0)


def _dissolve(nest: Nest, items: list[Item], writer: Writer, guard: Value, chance: float) -> None:
    for item in items:
        if isinstance(item, If):
            inner = writer.both(guard, item.condition)
            nest.chances[inner] = chance * item.probability
            _dissolve(nest, item.body, writer, inner, nest.chances[inner])
            continue
        if isinstance(item, Repeat):
            item.guard = guard
            dissolve_ifs(nest, item)
        elif item.op is ops.BRANCH:
            item.operands[0] = writer.both(guard, item.operands[0])
        else:
            nest.wanted_if[item] = guard
            if item.op.checks or item.op is ops.LOAD or item.op is ops.STORE:
                item.guard = guard
        writer.items.append(item)


def are_equal(first: Value, second: Value) -> bool:
    tables = _truth_tables((first, second))
    return first is second or (tables is not None and tables[0] == tables[1])


def are_exclusive(first: Value, second: Value) -> bool:
    tables = _truth_tables((first, second))
    return tables is not None and not tables[0] & tables[1]


def always_holds(condition: Value) -> bool:
    return are_equal(condition, TRUE)


def _truth_tables(conditions: Sequence[Value]) -> list[int] | None:
    """Bit r of a table is the condition's truth when the simple conditions in it are the bits of r."""
    leaves: dict[Value, None] = {}
    logic: dict[Step, None] = {}
    pending = list(conditions)
    while pending:
        condition = pending.pop()
        if not (isinstance(condition, Step) and condition.op in _LOGIC):
            leaves[condition] = None
        elif condition not in logic:
            logic[condition] = None
            pending += condition.operands
    if len(leaves) > _MOST_CONDITIONS or len(logic) > 5 * _MOST_CONDITIONS:
        return None
    every_row = (1 << (1 << len(leaves))) - 1
    tables = {leaf: every_row // ((1 << (1 << bit)) + 1) for bit, leaf in enumerate(leaves)}
    tables |= {TRUE: every_row, FALSE: 0}

    def table(condition: Value) -> int:
        if condition not in tables and isinstance(condition, Step):
            tables[condition] = _LOGIC[condition.op](*map(table, condition.operands))
        return tables[condition]

    return [table(condition) for condition in conditions]
