"""Python objects that are called natively, and what their native code and Python agree on."""

from __future__ import annotations

import ctypes
import weakref
from collections.abc import Callable, Sequence
from functools import partial
from types import MethodType
from typing import TypeVar, cast

from lanewise.runtime import cpython

ENTRY = "entry"
BIND = "lanewise_binder_bind"
MAKE_ARRAY = "lanewise_results_array"


class EntryState:
    """The words of an entry point's state."""

    NEXT = 0  # takes a call that this one doesn't match
    OVERLAPPING = 1  # takes a call whose arrays overlap
    EXCEPTION = 2  # makes the exception for a status and a frame
    GUARDS = 3
    GUARD_COUNT = 4
    OBJECTS = 5  # an array of the classes and constants that `objects_for` lists
    WORDS = 6


class BinderState:
    """The words of the binder's state."""

    NEXT = 0  # takes the call with every argument in its place
    FALLBACK = 1
    COUNT = 2
    POSITIONAL = 3
    NAMES = 4  # an array with null for a positional-only parameter
    DEFAULTS = 5  # an array with null for a parameter that has none
    WORDS = 6


class NativeCallable:
    """Calls go to native code once `point_at` has named some, and until then to `__call__`."""

    def point_at(self, function: int, state: ctypes.Array[ctypes.c_uint64]) -> None:
        cpython.write_words(id(self) + _FUNCTION_OFFSET, function, ctypes.addressof(state))

    def point_like(self, other: NativeCallable) -> None:
        pointers = (cpython.word_at(id(other) + offset) for offset in (_FUNCTION_OFFSET, STATE_OFFSET))
        cpython.write_words(id(self) + _FUNCTION_OFFSET, *pointers)


_FUNCTION_OFFSET = NativeCallable.__basicsize__
STATE_OFFSET = _FUNCTION_OFFSET + 8

_Class = TypeVar("_Class", bound=type[NativeCallable])


def vectorcalled(cls: _Class) -> _Class:
    """Decorates a subclass of NativeCallable, to give it the two words that `point_at` sets."""
    subclass = cpython.with_vectorcall(cls, f"{cls.__module__}.{cls.__name__}".encode(), _FUNCTION_OFFSET)
    subclass.__doc__ = cls.__doc__
    return cast("_Class", subclass)


def weakly(method: Callable[..., object]) -> Callable[..., object]:
    """A bound method that doesn't keep its object alive."""
    bound = cast("MethodType", method)
    return partial(bound.__func__, weakref.proxy(bound.__self__))


def words(values: Sequence[int]) -> ctypes.Array[ctypes.c_uint64]:
    return (ctypes.c_uint64 * len(values))(*values)
