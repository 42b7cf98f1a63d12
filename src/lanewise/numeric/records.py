"""The kind of a dataclass instance."""

from __future__ import annotations

import dataclasses
import inspect
from contextlib import suppress
from typing import Any

from lanewise.errors import CompileError
from lanewise.numeric.kinds import Kind, RecordKind, TupleKind, has_fixed_items, is_record, kind_of


def record_kind(record: Any, enclosing: tuple[object, ...] = ()) -> RecordKind:
    """An attribute that no kernel could use, such as a dict, is left out, so it only matters if one tries to."""
    cls = type(record)
    overridden = [name for name in ("__getattribute__", "__setattr__") if getattr(cls, name) is not vars(object)[name]]
    if overridden and not (overridden == ["__setattr__"] and is_frozen(cls)):
        raise CompileError(f"a kernel can't take a {cls.__name__}, since it defines {overridden[0]}")
    enclosing = (*enclosing, record)
    kinds: dict[str, Kind] = {}
    names = _attribute_names(record)
    for name in names:
        with suppress(CompileError, OverflowError):
            kinds[name] = _field_kind(getattr(record, name), enclosing)
    others = tuple(name for name in names if name not in kinds)
    dict_size = len(vars(record)) if hasattr(record, "__dict__") else None
    return RecordKind(cls, tuple(kinds), tuple(kinds.values()), others, dict_size)


def _field_kind(value: Any, enclosing: tuple[object, ...]) -> Kind:
    if any(value is outer for outer in enclosing):
        raise CompileError("it leads back to itself")
    if has_fixed_items(value):
        return TupleKind(tuple(_field_kind(item, enclosing) for item in value), type(value))
    return record_kind(value, enclosing) if is_record(value) else kind_of(value)


def _attribute_names(record: Any) -> list[str]:
    """The fields, and what `__post_init__` has added, as far as they are plain data."""
    names = dict.fromkeys([*(field.name for field in dataclasses.fields(record)), *getattr(record, "__dict__", ())])
    return [name for name in names if not _is_computed(type(record), name) and hasattr(record, name)]


def is_frozen(cls: Any) -> bool:
    return bool(cls.__dataclass_params__.frozen)


def _is_computed(cls: type, name: str) -> bool:
    member = inspect.getattr_static(cls, name, None)
    return inspect.isdatadescriptor(member) and not inspect.ismemberdescriptor(member)
