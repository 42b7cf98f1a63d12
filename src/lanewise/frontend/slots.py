"""Parts of values in memory, laid out as a result's are: each in whole words, with an i1 as an i8."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from lanewise.frontend.emitter import Emitter
from lanewise.ir import values as ir
from lanewise.ir.builder import Builder, i64
from lanewise.ir.flags import INBOUNDS
from lanewise.ir.types import I1, I8, I64, Type, array

WORD = 8


def words_of(types: Sequence[Type]) -> int:
    return sum(-(-type.bits // 64) for type in types)


def on_the_stack(e: Emitter, types: Sequence[Type]) -> ir.Value:
    entry = e.block.function.entry
    return Builder(entry, next(iter(entry.body), None)).alloca(array(I64, max(words_of(types), 1)), WORD)


def addresses(e: Emitter, first: ir.Value, types: Sequence[Type]) -> Iterator[ir.Value]:
    for count in range(len(types)):
        yield e.gep(I8, first, i64(WORD * words_of(types[:count])), flags=INBOUNDS) if count else first


def store(e: Emitter, parts: Sequence[ir.Value], places: Iterator[ir.Value]) -> None:
    for part, place in zip(parts, places, strict=True):
        e.store(e.resize(part, I8, signed=False) if part.type is I1 else part, place, WORD)


def load(e: Emitter, types: Sequence[Type], places: Iterator[ir.Value]) -> Iterator[ir.Value]:
    pairs = zip(types, places, strict=True)
    return iter([e.resize(e.load(I8 if type is I1 else type, place, WORD), type, False) for type, place in pairs])
