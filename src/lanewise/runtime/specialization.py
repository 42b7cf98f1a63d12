"""A kernel's machine code for one set of argument kinds and captured values, loaded and callable."""

from __future__ import annotations

import ctypes
from collections.abc import Callable, Sequence
from functools import partial
from types import FunctionType
from typing import cast

from lanewise.backends.llvm.frame import Failure
from lanewise.frontend.paths import Path, resolve
from lanewise.numeric.kinds import Kind
from lanewise.runtime.calls import ENTRY, EntryState, NativeCallable, vectorcalled, words
from lanewise.runtime.compiled import Captured, Compiled
from lanewise.runtime.guards import Guards
from lanewise.runtime.loader import Library
from lanewise.runtime.objects import objects_for

Call = Callable[..., object]


@vectorcalled
class Specialization(NativeCallable):
    """Before it is called, give it the targets for calls that it can't take. Their owner must keep them alive."""

    def __init__(
        self, compiled: Compiled, function: FunctionType, arguments: Sequence[object], kinds: Sequence[Kind]
    ) -> None:
        self._function = function
        self._code = function.__code__
        self._passed, self._constant, self._result = compiled.passed, compiled.constant, compiled.result
        self.captured = Captured(function, arguments, self._passed, self._constant)
        self._library = Library(compiled.code)
        classes = {number: path and resolve(path, function, arguments) for number, path in compiled.raises.items()}
        self._exception = partial(_exception, compiled.failures, classes)
        table = list(objects_for([*kinds, *self.captured.kinds, self._result]))
        self._state = words([0] * (EntryState.OBJECTS + len(table)))
        self._state[EntryState.EXCEPTION] = id(self._exception)
        self._confirming = self._confirm
        self._guard(arguments, kinds, self.captured)
        self.point_at(self._library.address(ENTRY), self._state)

    def __call__(self, *arguments: object, **keywords: object) -> object:
        raise AssertionError("calls go straight to the entry point")

    def set_next(self, target: Call) -> None:
        self._state[EntryState.NEXT] = id(target)
        self._next = target

    def set_overlapping(self, target: Call) -> None:
        self._state[EntryState.OVERLAPPING] = id(target)

    @property
    def front(self) -> Call:
        """What to call: the entry point itself, unless Python must first look at captures that it can't watch."""
        return self._confirming if self._guards.unwatched else self

    def renew(self, arguments: Sequence[object], kinds: Sequence[Kind]) -> bool:
        """If its code is still right for what the kernel captures, makes the guards expect those objects."""
        try:
            now = Captured(self._function, arguments, self._passed, self._constant)
        except LookupError:
            return False
        if self._function.__code__ is not self._code or now.fingerprints != self.captured.fingerprints:
            return False
        # A class that was defined again has the same fingerprint, but results and exceptions must be of the new one.
        if any(
            isinstance(old, type) and new is not old for old, new in zip(self.captured.values, now.values, strict=True)
        ):
            return False
        self._guard(arguments, kinds, now)
        return True

    def changed_constants(self, arguments: Sequence[object]) -> list[Path]:
        try:
            now = Captured(self._function, arguments, [], self._constant)
        except LookupError:
            return []
        pairs = zip(self._constant, self.captured.fingerprints, now.fingerprints, strict=False)
        return [path for path, old, new in pairs if old != new]

    def _guard(self, arguments: Sequence[object], kinds: Sequence[Kind], captured: Captured) -> None:
        guards = Guards(self._function, arguments, self._passed, self._constant)
        objects = list(objects_for([*kinds, *captured.kinds, self._result]))
        self._state[EntryState.GUARDS :] = [ctypes.addressof(guards.table), guards.count, *map(id, objects)]
        self._guards, self._objects = guards, objects

    def _confirm(self, *arguments: object, **keywords: object) -> object:
        return (self if self._guards.unwatched_hold() else self._next)(*arguments, **keywords)


def _exception(failures: list[Failure], classes: dict[int, object], status: int, frame: int) -> BaseException:
    from lanewise.runtime.failures import exception_for, user_exception_for

    number = status - 1
    if number in classes:
        return user_exception_for(failures[number], frame, cast("type[BaseException] | None", classes[number]))
    return exception_for(failures[number], frame)
