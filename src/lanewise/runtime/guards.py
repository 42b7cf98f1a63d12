"""Guards: how native code learns, in about a nanosecond for each, that a captured value has been rebound.

A guard watches one word of memory: a closure cell, a function's code, or a dict's version. Only when a dict has changed
does the entry point look the name up again.
"""

from __future__ import annotations

import ctypes
import gc
import sys
from collections.abc import Sequence
from types import FunctionType, ModuleType
from typing import Any, cast

import numpy as np

from lanewise.frontend.paths import Path, Step, classes_searched, follow
from lanewise.runtime import cpython
from lanewise.runtime.calls import NativeCallable

# The words of a guard. DICT and KEY are null where the watched word is the value itself; VALUE is null for a name
# that must stay undefined.
WATCHED, SEEN, DICT, KEY, VALUE = range(5)
WORDS = 5

_IMMUTABLE_TYPE = 1 << 8
_Guard = tuple[int, int, int, int]  # all but SEEN


class Guards:
    """Collects a guard for each step of some paths. Its methods raise LookupError for a path that leads nowhere."""

    __slots__ = ("_arguments", "_followers", "_function", "_guards", "_kept", "unwatched")

    def __init__(self, function: FunctionType, arguments: Sequence[object]) -> None:
        self._function, self._arguments = function, arguments
        self.unwatched: list[tuple[object, Step, object]] = []  # such as an instance's attribute, with its value
        self._followers: list[_Guard] = []
        self._guards: dict[_Guard, None] = {}
        self._kept: list[object] = []  # so that no address in the table can come to mean another object
        self._watch_code(function)

    def follow(self, paths: Sequence[Path]) -> list[object]:
        """Gives the paths' values. The guard at the end of each keeps up with its value, for the kernel to read."""
        ends = [self._walk(path) for path in paths]
        self._followers += [guard for guard, _ in ends]
        self._kept += [value for guard, value in ends if not guard[WATCHED]]  # the others live as long as their names
        return [value for _, value in ends]

    def insist_on(self, paths: Sequence[Path]) -> list[object]:
        """Gives the paths' values, which must stay the same objects."""
        ends = [self._walk(path) for path in paths]
        self._guards |= {guard: None for guard, _ in ends}
        self._kept += ends
        return [value for _, value in ends]

    def table(self) -> ctypes.Array[ctypes.Array[ctypes.c_uint64]]:
        """The followers come first. Nothing has been seen yet, so the first call tests every guard."""
        guards = self._followers + [guard for guard in self._guards if guard[WATCHED]]
        table = (ctypes.c_uint64 * WORDS * len(guards))()
        for row, (watched, holder, key, value) in zip(table, guards, strict=True):
            row[:] = (watched or ctypes.addressof(row) + 8 * SEEN, 0, holder, key, value)  # or else, itself
        self._arguments = ()
        return table

    def unwatched_hold(self) -> bool:
        """Whether the steps that native code can't watch still lead where they did."""
        try:
            return all(follow(holder, step) is value for holder, step, value in self.unwatched)
        except LookupError:
            return False

    def _walk(self, path: Path) -> tuple[_Guard, object]:
        """Guards all steps but the last, whose guard and value it returns."""
        holder: object = self._function
        guard = (0, 0, 0, 0)
        is_passed = bool(path) and path[0][0] == "argument"  # then the entry point tests it, and it mustn't be kept
        for step in path:
            self._guards[guard] = None
            value = self._arguments[int(step[1])] if step[0] == "argument" else follow(holder, step)
            guard = self._guard(holder, step, value)
            if not (is_passed and step[0] in ("argument", "field", "item", "member")):
                self._kept.append(holder)
            is_passed &= step[0] in ("argument", "field", "item")
            holder = value
            if isinstance(function := _function_in(value), FunctionType):
                self._watch_code(function)
        return guard, holder

    def _guard(self, holder: object, step: Step, value: object) -> _Guard:
        how, name = step
        if how in ("global", "cell", "default"):
            holder = _function_in(holder)
        if isinstance(holder, FunctionType) and how in ("global", "cell", "default"):
            if how == "global":
                if name in holder.__globals__:
                    return self._entry(holder.__globals__, name, id(value))
                self._guards[self._entry(holder.__globals__, name, 0)] = None
                return self._entry(cast("Any", holder).__builtins__, name, id(value))
            if how == "cell":
                cell = (holder.__closure__ or ())[holder.__code__.co_freevars.index(str(name))]
                return (id(cell) + cpython.CELL_CONTENTS, 0, 0, id(value))
            if holder.__kwdefaults__ and name in holder.__kwdefaults__:
                self._watch_field(holder, cpython.FUNCTION_KEYWORD_DEFAULTS, holder.__kwdefaults__)
                return self._entry(holder.__kwdefaults__, name, id(value))
            self._watch_field(holder, cpython.FUNCTION_DEFAULTS, holder.__defaults__)
        elif type(holder) is ModuleType and name in vars(holder):
            return self._entry(vars(holder), name, id(value))
        elif how == "member":
            *without, owner = (gc.get_referents(vars(cls))[0] for cls in classes_searched(holder, str(name)))
            self._guards |= {self._entry(members, name, 0): None for members in without}
            return self._entry(owner, name, id(value))
        elif how not in ("argument", "field", "item") and not _never_changes(holder, step):
            self.unwatched.append((holder, step, value))
        return (0, 0, 0, id(value))

    def _entry(self, holder: dict[str, object], name: object, value: int) -> _Guard:
        key = sys.intern(str(name))
        self._kept += (holder, key)
        return (id(holder) + cpython.DICT_VERSION, id(holder), id(key), value)

    def _watch_code(self, function: FunctionType) -> None:
        self._watch_field(function, cpython.FUNCTION_CODE, function.__code__)  # IPython's autoreload replaces it

    def _watch_field(self, holder: object, offset: int, value: object) -> None:
        self._kept.append(value)
        self._guards[id(holder) + offset, 0, 0, id(value)] = None


def _function_in(value: object) -> object:
    """A kernel's function, which it keeps for life. Anything else stands for itself."""
    return getattr(value, "py_func", value) if isinstance(value, NativeCallable) else value


def _never_changes(holder: object, step: Step) -> bool:
    if isinstance(holder, tuple):
        return step[1] in getattr(holder, "_fields", ())
    if isinstance(holder, type):
        return bool(holder.__flags__ & _IMMUTABLE_TYPE)
    if isinstance(holder, property | staticmethod):
        return True
    return step[1] == "py_func" or isinstance(holder, np.dtype | np.generic | np.ufunc | np.finfo | np.iinfo)
