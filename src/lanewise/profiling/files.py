"""Profiles as JSON, in the format that docs/profiles.md gives.

Every later release must open these files. Add keys freely, since a reader passes over those that it doesn't know; to
change what a key means, raise the version and go on reading the old ones.
"""

from __future__ import annotations

import json
import math
from collections.abc import Iterator, Sequence
from itertools import product, starmap
from typing import TypeVar, get_args

from lanewise.fixed.rules import OVERFLOWS, ROUNDINGS
from lanewise.numeric.fixed_format import MAX_DECLARED_BITS, MAX_SCALE, Format, format_for
from lanewise.numeric.fixed_iso import BASE_TYPES, iso_format
from lanewise.profiling.profile import Profile
from lanewise.profiling.records import Branch, ConditionKind, Loop, Place, Record, Site, Source, Statement

FORMAT = "lanewise-profile"
VERSION = 1

_T = TypeVar("_T")
_TYPE_NAMES = {str: "a string", list: "a list", dict: "an object", bool: "true or false"}
_INFINITIES = {"Infinity": math.inf, "-Infinity": -math.inf}  # as strings, since JSON has no such numbers


def encode(profile: Profile) -> str:
    functions = [_function(profile, source) for source in profile.sources]
    return (
        json.dumps({"format": FORMAT, "version": VERSION, "runs": profile.runs, "functions": functions}, indent=1)
        + "\n"
    )


def _function(profile: Profile, source: Source) -> dict[str, object]:
    lists: dict[str, Sequence[Record]] = {
        "statements": profile.statements,
        "conditions": profile.conditions,
        "loops": profile.loops,
        "sites": profile.sites,
    }
    header = {"name": source.name, "digest": source.digest, "file": source.file, "first_line": source.first_line}
    entries = {key: [_entry(each) for each in records if each.place.source == source] for key, records in lists.items()}
    return {**header, "source": source.lines, **entries}


def _entry(record: Record) -> dict[str, object]:
    entry: dict[str, object] = {
        "node": record.place.node,
        "line": record.line,
        "code": record.code,
        "count": record.count,
    }
    if isinstance(record, Branch):
        entry |= {"true": record.true_count, "kind": record.kind, "part": record.part}
    elif isinstance(record, Loop):
        entry |= {"trips": record.trips}
    elif isinstance(record, Site):
        spec = record.spec
        format = {"signed": spec.signed, "int_bits": spec.int_bits, "frac_bits": spec.frac_bits}
        entry["format"] = {**format, "rounding": spec.rounding, "overflow": spec.overflow, "iso": spec.iso_name}
        for key, value in (("min", record.min), ("max", record.max)):
            entry[key] = json.dumps(value) if value in _INFINITIES.values() else value
        entry |= {"overflows": record.overflows, "first_overflow": record.first_overflow}
        entry |= {"proved_bits": record.proved_bits}
    return entry


def decode(content: bytes, name: str) -> Profile:
    """Raises ValueError, with the file's name and the place in it."""
    try:
        document = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{name} is not a lanewise profile, since it isn't JSON: {error}") from None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise ValueError(f'{name} is not a lanewise profile: it doesn\'t say "format": "{FORMAT}"')
    top = _Object(document, f"{name} is a damaged profile: ")
    if (version := top.integer("version", 1)) > VERSION:
        raise ValueError(
            f"{name} is a profile of version {version}, and this lanewise reads up to {VERSION}; upgrade it"
        )
    functions = [(_source(each), each) for each in top.objects("functions")]
    if not functions:
        raise top.error("functions", "a list that starts with the kernel")
    records = [record for source, each in functions for record in _records(source, each)]
    return Profile(functions[0][0], records, top.integer("runs", 1))


class _Object:
    """A JSON object, whose values are checked as they are taken."""

    def __init__(self, values: dict[str, object], path: str) -> None:
        self._values, self._path = values, path

    def error(self, key: str, expected: str) -> ValueError:
        found = f"not {json.dumps(self._values[key])[:40]}" if key in self._values else "but is missing"
        return ValueError(f"{self._path}{key} should be {expected}, {found}")

    def get(self, key: str, cls: type[_T]) -> _T:
        value = self._values.get(key)
        if not isinstance(value, cls):
            raise self.error(key, _TYPE_NAMES[cls])
        return value

    def is_null(self, key: str) -> bool:
        return self._values.get(key) is None

    def integer(self, key: str, least: float = 0, most: float = math.inf) -> int:
        value = self._values.get(key)
        if isinstance(value, float) and value.is_integer():  # tools that hold numbers as doubles write 1e+21
            value = int(value)
        if type(value) is not int or not least <= value <= most:
            raise self.error(key, f"a whole number from {least}" + (f" to {most}" if most < math.inf else " up"))
        return value

    def real(self, key: str) -> float:
        value = self._values.get(key)
        if isinstance(value, str) and value in _INFINITIES:
            return _INFINITIES[value]
        if not isinstance(value, int | float) or isinstance(value, bool) or not abs(value) < 2**1024 - 2**970:
            raise self.error(key, "a number")
        return float(value)

    def choice(self, key: str, choices: Sequence[_T]) -> _T:
        if self._values.get(key) not in choices:
            raise self.error(key, f"one of {', '.join(map(str, choices))}")
        return choices[choices.index(self._values[key])]

    def items(self, key: str, cls: type[_T]) -> list[_T]:
        listed = _Object({f"[{index}]": item for index, item in enumerate(self.get(key, list))}, self._path + key)
        return [listed.get(index, cls) for index in listed._values]

    def object(self, key: str) -> _Object:
        return _Object(self.get(key, dict), f"{self._path}{key}.")

    def objects(self, key: str) -> list[_Object]:
        return [_Object(item, f"{self._path}{key}[{index}].") for index, item in enumerate(self.items(key, dict))]


def _source(function: _Object) -> Source:
    name, digest, file = (function.get(key, str) for key in ("name", "digest", "file"))
    return Source(name, digest, file, function.integer("first_line", 1), tuple(function.items("source", str)))


def _records(source: Source, function: _Object) -> Iterator[Record]:
    def entries(key: str) -> Iterator[tuple[_Object, Place, int]]:
        for entry in function.objects(key):
            place = Place(source, entry.integer("node"), entry.integer("line", 1), entry.get("code", str))
            yield entry, place, entry.integer("count")

    yield from (Statement(place, count) for _, place, count in entries("statements"))
    for entry, place, count in entries("conditions"):
        kind: ConditionKind = entry.choice("kind", get_args(ConditionKind))
        yield Branch(place, count, entry.integer("true", 0, count), kind, entry.integer("part"))
    yield from (Loop(place, count, entry.integer("trips")) for entry, place, count in entries("loops"))
    for entry, place, count in entries("sites"):
        low, high = (entry.real(key) if count else None for key in ("min", "max"))
        if low is not None and high is not None and high < low:
            raise entry.error("max", "at least min")
        overflows = entry.integer("overflows", 0, count)
        first = entry.integer("first_overflow", 0, count - 1) if overflows else None
        proved = None if entry.is_null("proved_bits") else entry.integer("proved_bits", -MAX_SCALE, 4 * MAX_SCALE)
        yield Site(place, count, _format(entry.object("format")), low, high, overflows, first, proved)


def _format(entry: _Object) -> Format:
    frac_bits = entry.integer("frac_bits", -MAX_SCALE, MAX_SCALE)
    int_bits = entry.integer("int_bits", 1 - frac_bits, MAX_DECLARED_BITS - frac_bits)
    modes = entry.choice("rounding", ROUNDINGS), entry.choice("overflow", OVERFLOWS)
    spec = format_for(entry.get("signed", bool), int_bits, frac_bits, *modes, entry.get("iso", str))
    if spec.iso_name and spec not in starmap(iso_format, product(BASE_TYPES, *[(False, True)] * 3)):
        raise entry.error("iso", "empty, or the name of the type in lw.iso that has this layout")
    return spec
