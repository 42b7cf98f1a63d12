"""The associative ways in which a loop combines values, which reductions and scans may regroup."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.ops import Op
from lanewise.ir.types import Type
from lanewise.ir.values import Constant, Value, const_float
from lanewise.vectorizer.folding import identity, simplified

_ACROSS_LANES = {op: reduction for reduction, op in ops.REDUCED.items()}


class Combiner(NamedTuple):
    op: Op
    flags: int = 0
    predicate: str = ""  # for `select`: the second float replaces the first if it compares with it so

    @property
    def rounds(self) -> bool:
        return self.op is ops.FADD or self.op is ops.FMUL

    def identity(self, type: Type) -> Constant:
        return identity(self.op, type) or const_float(type, float("-inf" if "g" in self.predicate else "inf"))

    def combine(self, builder: Builder, first: Value, second: Value) -> Value:
        if self.op is ops.SELECT:
            compare = builder.fcmp if self.predicate[0] == "o" else builder.icmp
            return builder.select(compare(self.predicate, second, first), second, first)
        simple = simplified(self.op, first.type, (first, second))
        return simple or builder.apply(self.op, first, second, flags=self.flags)

    def reduce(self, builder: Builder, parts: Sequence[Value]) -> Value:
        """All lanes of all parts, in any order."""
        while len(parts) > 1:
            pairs = [self.combine(builder, *pair) for pair in zip(parts[::2], parts[1::2], strict=False)]
            parts = [*pairs, *parts[2 * len(pairs) :]]
        value = parts[0]
        if value.type.lanes and self.op in _ACROSS_LANES:
            return builder.emit(_ACROSS_LANES[self.op], value.type.scalar, (value,))
        while value.type.lanes > 1:
            half = value.type.lanes // 2
            halves = (builder.shuffle(value, None, range(start, start + half)) for start in (0, half))
            value = self.combine(builder, *halves)
        return builder.extract(value, 0) if value.type.lanes else value
