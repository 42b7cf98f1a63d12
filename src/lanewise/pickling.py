"""Pickles by value a kernel that another process couldn't import: one from a notebook, a script or a function.

Its function travels with the globals and helpers that it uses, as cloudpickle sends them, and with their source.
"""

from __future__ import annotations

import io
import marshal
import pickle
import uuid
import weakref
from collections.abc import Iterator
from dataclasses import is_dataclass
from functools import cached_property
from types import CodeType, FunctionType
from typing import Any, Generic, TypeVar

import cloudpickle

from lanewise.frontend.source import remember, texts_of
from lanewise.kernel import Kernel, Options
from lanewise.runtime.fingerprints import find

_T = TypeVar("_T")
Sources = dict[str, list[list[str]]]  # the lines of each version of each file or cell

# Unpickled in the process that it came from, a kernel is itself, as a function is.
_sent: weakref.WeakValueDictionary[str, Kernel[..., Any]] = weakref.WeakValueDictionary()


def is_importable(kernel: Kernel[..., Any]) -> bool:
    return kernel.__module__ != "__main__" and find(kernel.__module__, kernel.__qualname__) is kernel


def reduce_by_value(kernel: Kernel[..., Any]) -> tuple[object, ...]:
    token = vars(kernel).setdefault("_token", uuid.uuid4().hex)
    _sent[token] = kernel
    payload, sources = _pack(kernel)
    return _receive, (token, payload, _sources_of_methods(kernel.definition.function.__globals__) | sources)


class Parcel(Generic[_T]):
    """Lets plain `pickle` send a notebook's or a script's functions and classes, with their source."""

    def __init__(self, contents: _T) -> None:
        self.contents = contents

    @cached_property
    def _packed(self) -> tuple[bytes, Sources]:
        return _pack(self.contents)

    def __reduce__(self) -> tuple[object, ...]:
        return _open_parcel, self._packed


def global_names(code: CodeType) -> Iterator[str]:
    """And the names of attributes, which a code object doesn't tell apart."""
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from global_names(constant)


def _sources_of_methods(namespace: dict[str, Any]) -> Sources:
    """State is pickled apart from the kernel that takes it, so its methods and their helpers lose their source."""
    pending: list[object] = [value for value in namespace.values() if isinstance(value, type) and is_dataclass(value)]
    seen, sources = set(), {}
    for value in pending:  # the list grows
        if id(value) in seen:
            continue
        seen.add(id(value))
        if isinstance(value, property | staticmethod):
            pending += [value.fget, value.fset] if isinstance(value, property) else [value.__func__]
        elif isinstance(value, type) and value.__module__ == "__main__":
            pending += [*value.__bases__, *vars(value).values()]
        elif isinstance(value, FunctionType) and value.__module__ == "__main__":
            sources[value.__code__.co_filename] = texts_of(value)
            pending += map(value.__globals__.get, global_names(value.__code__))
    return sources


def _pack(value: object) -> tuple[bytes, Sources]:
    stream = io.BytesIO()
    pickler = _Pickler(stream)
    pickler.dump(value)
    return stream.getvalue(), pickler.sources


def _unpack(payload: bytes, sources: Sources) -> object:
    for filename, versions in sources.items():
        for lines in versions:
            remember(filename, lines)
    return pickle.loads(payload)


def _receive(token: str, payload: bytes, sources: Sources) -> object:
    return _sent.get(token) or _unpack(payload, sources)


def _open_parcel(payload: bytes, sources: Sources) -> Parcel[object]:
    return Parcel(_unpack(payload, sources))


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]  # cloudpickle has no annotations
    def __init__(self, stream: io.BytesIO) -> None:
        super().__init__(stream)
        self.sources: Sources = {}

    def reducer_override(self, value: object) -> Any:
        if isinstance(value, Kernel) and not is_importable(value):
            # In two steps, since its function may refer back to it.
            return _blank, (type(value),), (value.py_func, value.options), None, None, _initialize
        if isinstance(value, CodeType):  # cloudpickle would drop its file's name, which leads to its source
            return marshal.loads, (marshal.dumps(value),)
        reduced = super().reducer_override(value)
        if isinstance(value, FunctionType) and reduced is not NotImplemented:
            self.sources[value.__code__.co_filename] = texts_of(value)
        return reduced


def _blank(cls: type[Kernel[..., Any]]) -> Kernel[..., Any]:
    return cls.__new__(cls)


def _initialize(kernel: Kernel[..., Any], state: tuple[FunctionType, Options]) -> None:
    type(kernel).__init__(kernel, *state)
