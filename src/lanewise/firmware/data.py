"""Numbers and arrays as C holds them."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from typing import Any, Literal, NamedTuple

import numpy as np
import numpy.typing as npt

from lanewise.backends.c.expressions import CType, c_integer, c_type, float_text, integer_literal
from lanewise.backends.c.memory import Place
from lanewise.frontend.paths import Path, follow
from lanewise.ir.types import DOUBLE, FLOAT
from lanewise.ir.values import Value
from lanewise.numeric.fixed_format import part_of
from lanewise.numeric.fixed_objects import ArrayObject, ScalarObject
from lanewise.numeric.kinds import FixedKind, ScalarKind
from lanewise.runtime.objects import format_of

NumberKind = ScalarKind | FixedKind
Order = Literal["C", "F"]
Parts = npt.NDArray[Any]

_WIDTH = 108


class Number(NamedTuple):
    """One number has several parts: I and Q if it is complex, and words, the lowest first, if it is wide."""

    ctype: CType
    parts: int = 1
    note: str = ""

    @property
    def size(self) -> int:
        return self.parts * self.ctype.bits // 8

    @property
    def dtype(self) -> np.dtype[np.generic]:
        category = "f" if self.ctype.is_float else "i" if self.ctype.signed else "u"
        return np.dtype(f"{category}{self.ctype.bits // 8}")


def number_for(kind: NumberKind) -> Number:
    if isinstance(kind, FixedKind):
        spec = format_of(kind)
        bits = min(part_of(spec).storage_bits, 64)
        is_wide = part_of(spec).storage_bits > 64
        notes = [repr(spec), *["I then Q"] * bool(spec.part), *["in words, the lowest first"] * is_wide]
        return Number(c_integer(bits, part_of(spec).signed and not is_wide), kind.bits // bits, ", ".join(notes))
    if kind.category in "fc":
        count = 2 if kind.category == "c" else 1
        return Number(
            c_type(FLOAT if kind.bits == 32 * count else DOUBLE), count, "complex, real part first" * (count - 1)
        )
    return Number(c_integer(max(kind.bits, 8), kind.category == "i"), 1, "0 or 1" if kind.category == "b" else "")


def parts_of(value: Any, number: Number, order: Order = "C") -> Parts:
    """A scalar's or an array's, in the order of memory."""
    if isinstance(value, ScalarObject):
        value = np.frombuffer((value.raw % (1 << 8 * number.size)).to_bytes(number.size, "little"), number.dtype)
    elif isinstance(value, ArrayObject):
        value = value.storage
    elif not isinstance(value, np.ndarray):
        value = np.array([value.real, value.imag][: number.parts], number.dtype)
    return np.frombuffer(value.tobytes(order), number.dtype)


def braced(parts: Parts, ctype: CType, indent: str = "") -> str:
    """An array's initializer. One zero stands for any number of them."""
    items = (
        [literal(part, ctype) for part in parts.tolist()] if np.frombuffer(parts.tobytes(), np.uint8).any() else ["0"]
    )
    if sum(map(len, items)) + 2 * len(items) < 60:
        return f"{{{', '.join(items)}}}"
    per_line = max(1, _WIDTH // (max(map(len, items)) + 2))
    lines = [f"{indent}    {', '.join(items[start : start + per_line])}," for start in range(0, len(items), per_line)]
    return "\n".join(["{", *lines, f"{indent}}}"])


def literal(part: Any, ctype: CType) -> str:
    if ctype.is_float:
        return float_text(float(part), ctype)
    return str(int(part)) if abs(int(part)) < 1 << 31 else integer_literal(int(part)).text


class Datum:
    """A scalar or an array in memory. `root` is its address in the IR, and `path` leads to its value in Python."""

    def __init__(self, name: str, number: Number, shape: tuple[int, ...] | None, root: Value, path: Path = ()) -> None:
        self.name = name
        self.number = number
        self.shape = shape  # None for a scalar; for an array whose size may vary, that of the example
        self.root = root
        self.path = path
        self.text = name  # how the function's body spells it
        self.order: Order = "C"
        self.is_written = False
        self.extents: list[Value] = []

    @property
    def is_array(self) -> bool:
        """To C."""
        return self.shape is not None or self.number.parts > 1

    @property
    def length(self) -> int:
        """In parts."""
        return math.prod(self.shape or ()) * self.number.parts

    @property
    def place(self) -> Place:
        return Place(self.text, self.number.ctype, not self.is_written, self.is_array)

    def declaration(self) -> str:
        return f"{self.number.ctype.name} {self.name}{f'[{max(self.length, 1)}]' * self.is_array}"

    def initializer(self, value: object, indent: str = "") -> str:
        parts, ctype = parts_of(value, self.number, self.order), self.number.ctype
        return braced(parts, ctype, indent) if self.is_array else literal(parts[0], ctype)


class Struct:
    def __init__(self, name: str, members: list[Datum | Struct]) -> None:
        self.name = name
        self.members = members

    def data(self) -> Iterator[Datum]:
        return data_in(self.members)

    @property
    def alignment(self) -> int:
        return max(datum.number.ctype.bits // 8 for datum in self.data())

    def offsets(self, start: int = 0) -> tuple[dict[Datum, int], int]:
        """Where each datum lies, and where the struct ends. On all of our targets, a number is aligned to its size."""
        found: dict[Datum, int] = {}
        for member in self.members:
            if isinstance(member, Struct):
                inner, start = member.offsets(start + -start % member.alignment)
                found |= inner
            else:
                size = member.number.ctype.bits // 8
                found[member] = start + -start % size
                start = found[member] + size * max(member.length, 1)
        return found, start + -start % self.alignment


def data_in(members: Iterable[Datum | Struct]) -> Iterator[Datum]:
    for member in members:
        yield from member.data() if isinstance(member, Struct) else [member]


def at(path: Path, start: object) -> Any:
    """What a datum's path leads to, from the list of arguments or from the result. Nothing lies inside None."""
    for step in path:
        start = None if start is None else follow(start, step)
    return start
