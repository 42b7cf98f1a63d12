"""Pickles by value a kernel that another process couldn't import: one from a notebook, a script or a function.

Its function travels with the globals and helpers that it uses, as cloudpickle sends them, and with their source.
"""

from __future__ import annotations

import io
import marshal
import pickle
import uuid
import weakref
from types import CodeType, FunctionType
from typing import Any

import cloudpickle

from lanewise.frontend.source import remember, texts_of
from lanewise.kernel import Kernel, Options
from lanewise.runtime.fingerprints import find

# Unpickled in the process that it came from, a kernel is itself, as a function is.
_sent: weakref.WeakValueDictionary[str, Kernel[..., Any]] = weakref.WeakValueDictionary()


def is_importable(kernel: Kernel[..., Any]) -> bool:
    return kernel.__module__ != "__main__" and find(kernel.__module__, kernel.__qualname__) is kernel


def reduce_by_value(kernel: Kernel[..., Any]) -> tuple[object, ...]:
    token = vars(kernel).setdefault("_token", uuid.uuid4().hex)
    _sent[token] = kernel
    stream = io.BytesIO()
    pickler = _Pickler(stream)
    pickler.dump(kernel)
    return _receive, (token, stream.getvalue(), pickler.sources)


def _receive(token: str, payload: bytes, sources: dict[str, list[list[str]]]) -> object:
    if (original := _sent.get(token)) is not None:
        return original
    for filename, versions in sources.items():
        for lines in versions:
            remember(filename, lines)
    return pickle.loads(payload)


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]  # cloudpickle has no annotations
    def __init__(self, stream: io.BytesIO) -> None:
        super().__init__(stream)
        self.sources: dict[str, list[list[str]]] = {}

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
