"""What compiling a specialization gives, and how that is kept in the disk cache.

Which values a kernel captures is known only after compiling it. So one entry lists their paths, and the code is in a
second entry, whose key also covers what those paths lead to.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from types import FunctionType
from typing import Any, NamedTuple

import numpy as np

from lanewise.backends.llvm.frame import Failure
from lanewise.errors import CompileError
from lanewise.frontend.paths import Path, resolve
from lanewise.numeric import kinds
from lanewise.numeric.fixed_format import format_for
from lanewise.numeric.kinds import ArrayKind, ConstantKind, FixedKind, Kind, OptionalKind, ScalarKind, TupleKind
from lanewise.runtime import cache
from lanewise.runtime.fingerprints import LOCAL, find, fingerprint, public_name
from lanewise.runtime.loader import ObjectCode
from lanewise.runtime.objects import format_of


class Compiled(NamedTuple):
    code: ObjectCode
    result: Kind
    passed: list[Path]  # the captures that are hidden arguments
    constant: list[Path]  # those that are compiled in
    fingerprints: list[str]  # of the constants and then the hidden arguments' kinds, as the compiler saw them
    failures: list[Failure]
    raises: dict[int, Path | None]  # the failures that are the user's own, with the path to a class that isn't builtin
    warnings: list[tuple[str, str, int]]
    cells: Sequence[Kind] = ()  # of the fields that it assigns


def hidden_kinds(values: Iterable[object]) -> list[Kind]:
    """The kinds of captures that are passed. Raises LookupError for one that has become something we refuse."""
    try:
        return [kinds.kind_of(value) for value in values]
    except (CompileError, OverflowError) as error:
        raise LookupError from error


def load(request: str, function: FunctionType, arguments: Sequence[object]) -> Compiled | None:
    """`request` is the fingerprint of all but the captures."""
    listing = cache.read(cache.key_for(request))
    if listing is None:
        return None
    passed, constant = ([_path(steps) for steps in paths] for paths in listing[0])
    try:
        hidden = hidden_kinds(resolve(path, function, arguments) for path in passed)
        values = [resolve(path, function, arguments) for path in constant]
        fingerprints = [fingerprint(value) for value in (*values, *hidden)]
        entry = cache.read(cache.key_for(request, passed, constant, fingerprints))
        if entry is None:
            return None
        (exports, imports, result, failures, raises, warnings, cells), image = entry
        return Compiled(
            ObjectCode(image, exports, imports),
            _decode_kind(result),
            passed,
            constant,
            fingerprints,
            [Failure(*fields) for fields in failures],
            {number: steps and _path(steps) for number, steps in raises},
            warnings,
            [_decode_kind(kind) for kind in cells],
        )
    except LookupError:
        return None


def store(request: str, compiled: Compiled) -> None:
    """Does nothing where the code rests on an object that another process couldn't identify."""
    if any(LOCAL in text for text in (request, *compiled.fingerprints)):
        return
    try:
        result, *cells = map(_encode_kind, (compiled.result, *compiled.cells))
    except LookupError:
        return
    code, paths = compiled.code, (compiled.passed, compiled.constant)
    description = (code.exports, code.imports, result, compiled.failures, [*compiled.raises.items()], compiled.warnings)
    cache.write(cache.key_for(request, *paths, compiled.fingerprints), (*description, cells), code.image)
    cache.write(cache.key_for(request), paths)


def _path(steps: list[tuple[str, str | int]]) -> Path:
    return tuple((how, key) for how, key in steps)


def _encode_kind(kind: Kind) -> tuple[object, ...]:
    if isinstance(kind, ScalarKind):
        return ("number", kind.name)
    if isinstance(kind, FixedKind):
        return ("fixed", format_of(kind).fields, kind.bits, kind.declared)
    if isinstance(kind, ArrayKind):
        return ("array", _encode_kind(kind.element), kind.ndim, kind.layout, kind.writable)
    if isinstance(kind, TupleKind):
        return ("tuple", [_encode_kind(item) for item in kind.items], _name_of(kind.cls))
    if isinstance(kind, kinds.ListKind):
        return ("list", kind.item and _encode_kind(kind.item))
    if isinstance(kind, OptionalKind):
        return ("optional", _encode_kind(kind.present))
    if isinstance(kind, kinds.MemberKind):
        return ("member", _name_of(kind.cls))
    assert isinstance(kind, ConstantKind)
    if kind.value is None or type(kind.value) is str:
        return ("literal", kind.value)
    return ("dtype", kind.value.char) if isinstance(kind.value, np.dtype) else ("named", _name_of(kind.value))


def _decode_kind(encoded: list[Any]) -> Any:
    match encoded:
        case "number", name:
            return next(kind for kind in vars(kinds).values() if isinstance(kind, ScalarKind) and kind.name == name)
        case "fixed", fields, bits, declared:
            return FixedKind(format_for(*fields), bits, declared)
        case "array", element, ndim, layout, writable:
            return ArrayKind(_decode_kind(element), ndim, layout, writable)
        case "tuple", items, name:
            return TupleKind(tuple(map(_decode_kind, items)), _named(*name))
        case "list", item:
            return kinds.ListKind(item and _decode_kind(item))
        case "optional", present:
            return OptionalKind(_decode_kind(present))
        case "member", name:
            return kinds.MemberKind(_named(*name))
        case "literal", value:
            return ConstantKind(value)
        case "dtype", code:
            return ConstantKind(np.dtype(code))
    return ConstantKind(_named(*encoded[1]))


def _name_of(value: object) -> tuple[str, str]:
    if (name := public_name(value)) is None:
        raise LookupError(value)
    return name


def _named(module: str, name: str) -> Any:
    if (value := find(module, name)) is None:
        raise LookupError(name)
    return value
