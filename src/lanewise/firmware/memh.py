"""Verilog's `$readmemh` files: writing them, and reading and comparing those that simulators write."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import numpy.typing as npt

from lanewise.fixedpoint import storage
from lanewise.fixedpoint.arrays import FixedArray
from lanewise.fixedpoint.formats import FixedFormat
from lanewise.numeric.exact import INTS
from lanewise.numeric.fixed_format import part_of
from lanewise.numeric.fixed_objects import ScalarObject
from lanewise.numeric.kinds import dtype_kind

if TYPE_CHECKING:
    from lanewise.numeric.fixed_format import Format

File = str | os.PathLike[str]

_TOKEN = re.compile(r"//[^\n]*|/\*.*?\*/|/\*|@?[^\s/@]+|\S", re.DOTALL)
_HEADING = re.compile(r"// \d+ words? of ([1-9]\d{0,3}) bits?, (signed|unsigned)\b")


class Coding(NamedTuple):
    """How a number lies in a word: in two's complement, or as a float's bits. A complex one takes two words."""

    width: int
    signed: bool
    is_complex: bool = False
    name: str = ""

    def __str__(self) -> str:
        parts = [f"{self.width} bit{'s' * (self.width > 1)}", "signed" if self.signed else "unsigned", self.name]
        return ", ".join(parts + ["real part first"] * self.is_complex)


class Word(NamedTuple):
    text: str  # without underscores
    place: str  # its file and line

    def bits(self, coding: Coding | None) -> int:
        """A word may be wider than its number, if only the sign fills the rest."""
        if re.search("[xXzZ?]", self.text):
            advice = "; if 0x is a prefix, write the words without it" * self.text.lower().startswith("0x")
            raise ValueError(f"{self.place}: {self.text} has unknown (x) or undriven (z) bits{advice}")
        value = int(self.text, 16)
        if coding is None or value >> coding.width == 0:
            return value
        extension = value >> coding.width - 1
        if not coding.signed or extension & (extension + 1):
            raise ValueError(f"{self.place}: {self.text} doesn't fit in {coding.width} bits")
        return value % (1 << coding.width)


def write_memh(path: File, values: object) -> None:
    """Writes an array or a number for `$readmemh`: a word on each line, as wide as its format, last axis fastest."""
    Path(path).write_text(memh_text(values), encoding="ascii", newline="\n")


def memh_text(values: object) -> str:
    coding, words = _words_of(values)
    digits = -(-coding.width // 4)
    heading = f"// {len(words)} word{'s' * (len(words) != 1)} of {coding}"
    return "\n".join([heading, *(f"{word:0{digits}x}" for word in words), ""])


def read_memh(path: File, format: FixedFormat | npt.DTypeLike) -> Any:
    """The words of a `$readmemh` or `$writememh` file, as an array of a fixed-point format or of a NumPy dtype."""
    type = format.spec if isinstance(format, FixedFormat) else np.dtype(format)
    coding = _coding(type)
    words = [word.bits(coding) for word in _read(path)[1]]
    if coding.is_complex and len(words) % 2:
        raise ValueError(f"{path} has {len(words)} words, but each {coding.name} takes two")
    if isinstance(type, np.dtype):
        return np.array(words, f"u{type.itemsize // (1 + coding.is_complex)}").view(type)
    raws = storage.pack([INTS.wrap(word, coding.width, coding.signed) for word in words], part_of(type), (len(words),))
    return FixedArray(type, storage.from_pairs(raws.reshape(-1, 2), type) if type.part else raws)


def compare_memh(path: File, expected: object) -> int:
    """Checks a simulator's dump against an array, or against the file at another path. Returns the count of words.

    Raises AssertionError at the first mismatch, and ValueError for a word that is no number, such as one with an `x`.
    """
    coding: Coding | None
    if isinstance(expected, str | os.PathLike):
        coding, listed = _read(expected)
        wanted = [word.bits(coding) for word in listed]
    else:
        coding, wanted = _words_of(expected)
    found = _read(path)[1]
    for index, (word, right) in enumerate(zip(found, wanted, strict=False)):
        if (bits := word.bits(coding)) != right:
            part = f" (the {('real', 'imaginary')[index % 2]} part of item {index // 2})"
            where = f"{word.place}: word {index}{part if coding and coding.is_complex else ''}"
            raise AssertionError(f"{where} is {_shown(bits, coding)}, but should be {_shown(right, coding)}")
    if len(found) != len(wanted):
        agreeing = min(len(found), len(wanted))
        note = f"; the first {agreeing} agree" if agreeing else ""
        raise AssertionError(f"{path} has {len(found)} words, but should have {len(wanted)}{note}")
    return len(wanted)


def _shown(bits: int, coding: Coding | None) -> str:
    if coding is None:
        return f"{bits:x}"
    return f"{bits:0{-(-coding.width // 4)}x} ({INTS.wrap(bits, coding.width, coding.signed)})"


def _coding(type: Format | np.dtype[np.generic]) -> Coding:
    if not isinstance(type, np.dtype):
        return Coding(part_of(type).width, part_of(type).signed, type.part is not None, repr(type))
    kind = dtype_kind(type)
    if kind is None:
        raise TypeError(f"test vectors hold fixed-point numbers, bools, integers, float32 or float64, not {type}")
    return Coding(kind.bits // (1 + kind.is_complex), kind.category == "i", kind.is_complex, str(type))


def _words_of(values: Any) -> tuple[Coding, list[int]]:
    if isinstance(values, ScalarObject):
        values = FixedArray(values.spec, storage.pack([values.raw], values.spec, ()))
    if isinstance(values, FixedArray):
        coding, numbers = _coding(values.spec), values.raw
    else:
        array = np.ascontiguousarray(values)
        coding = _coding(array.dtype)
        numbers = array.view(f"u{max(coding.width // 8, 1)}")
    return coding, [number % (1 << coding.width) for number in numbers.ravel().tolist()]


def _read(path: File) -> tuple[Coding | None, list[Word]]:
    """The words in the order of their addresses, and their coding if the file is one that we wrote."""
    text = Path(path).read_text(encoding="utf-8-sig", errors="replace")
    if "\0" in text:
        raise ValueError(f"{path} is binary or UTF-16, as some shells redirect output; save it as ASCII or UTF-8")
    memory: dict[int, Word] = {}
    address = 0
    for line, token in _tokens(text):
        if not re.fullmatch(r"@[0-9a-fA-F][0-9a-fA-F_]*|[0-9a-fA-FxXzZ?][0-9a-fA-FxXzZ?_]*", token):
            cause = "this comment never ends" if token == "/*" else f"{token[:40]!r} is no hexadecimal word or @address"
            raise ValueError(f"{path}, line {line}: {cause}")
        if token[0] == "@":
            address = int(token[1:].replace("_", ""), 16)
        else:
            memory[address] = Word(token.replace("_", ""), f"{path}, line {line}")
            address += 1
    for address in range(len(memory)):
        if address not in memory:
            later = min(each for each in memory if each > address)
            raise ValueError(f"{memory[later].place}: this word is at @{later:x}, but there is none at @{address:x}")
    heading = _HEADING.match(text)
    coding = Coding(int(heading[1]), heading[2] == "signed") if heading else None
    return coding, [memory[address] for address in range(len(memory))]


def _tokens(text: str) -> Iterator[tuple[int, str]]:
    """Each with its line, and without the comments."""
    line, position = 1, 0
    for match in _TOKEN.finditer(text):
        line, position = line + text.count("\n", position, match.start()), match.start()
        if match[0] == "/*" or not match[0].startswith(("//", "/*")):
            yield line, match[0]
