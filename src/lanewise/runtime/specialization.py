"""A kernel's machine code for one set of argument kinds and captured values, loaded and callable."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from ctypes import addressof
from functools import partial
from types import FunctionType
from typing import cast

from lanewise.backends.llvm.frame import Failure
from lanewise.frontend.paths import Path, resolve
from lanewise.numeric.kinds import Kind
from lanewise.runtime.calls import ENTRY, EntryState, NativeCallable, vectorcalled, weakly, words
from lanewise.runtime.compiled import Compiled, hidden_kinds
from lanewise.runtime.failures import exception_for, user_exception_for
from lanewise.runtime.fingerprints import fingerprint
from lanewise.runtime.guards import Guards
from lanewise.runtime.loader import Library
from lanewise.runtime.objects import objects_for

Call = Callable[..., object]


@vectorcalled
class Specialization(NativeCallable):
    """It may be called once `renew` has succeeded. Whoever gives it a target for calls must keep that alive."""

    def __init__(self, compiled: Compiled, function: FunctionType, miss: Call, overlap: Call) -> None:
        self._function, self._code = function, function.__code__
        self._library = Library(compiled.code)
        self._compiled = compiled._replace(code=compiled.code._replace(image=b""))
        self._classes: dict[Path, object] | None = None
        self._state = words([0] * EntryState.WORDS)
        self._kept: list[object] = []  # what the state points to
        self._confirming = weakly(self._confirm)
        self.set_next(miss)
        self.set_overlapping(overlap)
        self.point_at(self._library.address(ENTRY), self._state)

    def __call__(self, *arguments: object, **keywords: object) -> object:
        raise AssertionError("calls go straight to the entry point")

    def set_next(self, target: Call) -> None:
        """For a call that this doesn't match."""
        self._state[EntryState.NEXT] = id(target)
        self._next = target

    def set_overlapping(self, target: Call) -> None:
        self._state[EntryState.OVERLAPPING] = id(target)

    @property
    def front(self) -> Call:
        """What to call: the entry point itself, unless Python must first look at captures that it can't watch."""
        return self._confirming if self._guards.unwatched else self

    def renew(self, arguments: Sequence[object], kinds: Sequence[Kind]) -> bool:
        """If its code is right for what the kernel captures now, makes the entry point expect those very objects."""
        compiled = self._compiled
        try:
            guards = Guards(self._function, arguments)
            passed, constant = guards.follow(compiled.passed), guards.insist_on(compiled.constant)
            hidden = hidden_kinds(passed)
        except LookupError:
            return False
        fingerprints = [fingerprint(value) for value in (*constant, *hidden)]
        if self._function.__code__ is not self._code or fingerprints != compiled.fingerprints:
            return False
        # A class that was defined again has the same fingerprint, but results and exceptions must be of the new one.
        classes = {path: each for path, each in zip(compiled.constant, constant, strict=True) if isinstance(each, type)}
        if self._classes is None:
            raised = {
                number: path and resolve(path, self._function, arguments) for number, path in compiled.raises.items()
            }
            self._exception = partial(_exception, compiled.failures, raised)
            self._state[EntryState.EXCEPTION] = id(self._exception)
            self._classes = dict(classes)
        if classes != self._classes:
            return False

        objects = list(objects_for([*kinds, *hidden, *compiled.cells, compiled.result]))
        table = words([*map(id, objects)])
        guard_table = guards.table()
        self._kept.append((guards, guard_table, objects, table))
        self._guards = guards
        self._state[EntryState.GUARDS :] = [addressof(guard_table), len(guard_table), addressof(table)]
        del self._kept[:-1]
        return True

    def changed_constants(self, arguments: Sequence[object]) -> list[Path]:
        pairs = zip(self._compiled.constant, self._compiled.fingerprints, strict=False)
        try:
            return [path for path, old in pairs if fingerprint(resolve(path, self._function, arguments)) != old]
        except LookupError:
            return []

    def _confirm(self, *arguments: object, **keywords: object) -> object:
        return (self if self._guards.unwatched_hold() else self._next)(*arguments, **keywords)


def _exception(failures: list[Failure], classes: dict[int, object], status: int, frame: int) -> BaseException:
    number = status - 1
    if number in classes:
        return user_exception_for(failures[number], frame, cast("type[BaseException] | None", classes[number]))
    return exception_for(failures[number], frame)
