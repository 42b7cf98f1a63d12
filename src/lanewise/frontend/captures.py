"""What a kernel reads from outside: globals, closure variables, defaults, and the attributes of those."""

from __future__ import annotations

from collections.abc import Container
from types import ModuleType

import numpy as np

from lanewise.errors import CompileError
from lanewise.frontend.emitter import Emitter
from lanewise.frontend.paths import Path, follow
from lanewise.frontend.scalars import Scalar, constant, is_number
from lanewise.frontend.signatures import Signature
from lanewise.frontend.translation import Capture
from lanewise.frontend.tuples import Slice, Tuple
from lanewise.frontend.values import NONE, Known, Value
from lanewise.numeric.kinds import ArrayKind, ListKind, RecordKind, is_record, kind_of

# Nobody rebinds the attributes of these, so reading them needs no guard.
_STABLE_PACKAGES = ("builtins", "math", "cmath", "numpy", "lanewise")
_STABLE_CLASSES = (np.dtype, np.finfo, np.iinfo, np.ufunc, str)


class NeededAsConstant(Exception):
    """A captured value that was to be passed as a hidden argument must be compiled in after all."""

    def __init__(self, path: Path) -> None:
        self.path = path


class Captures:
    __slots__ = ("_passed", "_signature", "_values", "_variable", "records")

    def __init__(self, signature: Signature, variable: Container[Path]) -> None:
        """The numbers at the paths in `variable` are rebound too often to be compiled in."""
        self.records: list[Capture] = []
        self._signature = signature
        self._variable = variable
        self._values: dict[Path, Value] = {}
        self._passed: dict[Value, Path] = {}

    def read(self, e: Emitter, holder: object, path: Path | None, step: tuple[str, str]) -> Value:
        if path is not None and (*path, step) in self._values:
            return self._values[(*path, step)]
        found = follow(holder, step)
        is_exception = isinstance(found, type) and issubclass(found, BaseException)  # the runtime needs its path
        is_module = isinstance(found, ModuleType)
        if path is None or (_is_stable(holder) and not is_exception and not is_module):
            return self.lift(e, found, None)
        path = (*path, step)
        if self._must_pass(found, path) or (path in self._variable and not is_record(found)):
            value = self._pass(e, found, path)
        else:
            self.records.append(Capture(path, found, None))
            value = self.lift(e, found, path)
        self._values[path] = value
        return value

    def lift(self, e: Emitter, value: object, path: Path | None) -> Value:
        if is_number(value):
            return constant(value)
        if isinstance(value, int) and hasattr(value, "_value_"):  # a member of an IntEnum
            from lanewise.frontend.members import Member

            return Member(type(value), constant(int(value)))
        if value is None:
            return NONE
        if type(value) is tuple or (isinstance(value, tuple) and hasattr(value, "_fields")):
            items = [self.lift(e, item, path and (*path, ("item", index))) for index, item in enumerate(value)]
            return Tuple(items, type(value))
        if path is not None and self._must_pass(value, path):
            return self._pass(e, value, path)
        if path is not None and is_record(value):
            from lanewise.frontend.records import CapturedRecord

            return CapturedRecord(self._signature.instances(), value, path)
        if is_fixed_point(value):
            from lanewise.frontend import fixed

            return fixed.lift(e, value) or Known(value, path)
        return Known(value, path)

    def constant_of(self, value: Value) -> object:
        if value in self._passed:
            raise NeededAsConstant(self._passed[value])
        if isinstance(value, Known):
            return value.value
        if isinstance(value, Slice):
            limits = self.constant_of(Tuple([value.start, value.stop, value.step]))
            return slice(*limits) if isinstance(limits, tuple) else NotImplemented
        if isinstance(value, Tuple):
            items = [self.constant_of(item) for item in value.items]
            return NotImplemented if any(item is NotImplemented for item in items) else tuple(items)
        return value.constant if isinstance(value, Scalar) and value.constant is not None else NotImplemented

    def _must_pass(self, value: object, path: Path) -> bool:
        return _is_array(value) or path in self._signature.lessons.passed

    def _pass(self, e: Emitter, found: object, path: Path) -> Value:
        try:
            kind = kind_of(found)
        except CompileError as error:
            if not self._must_pass(found, path):
                raise NeededAsConstant(path) from None
            raise e.error(error.cause, error.fix) from None
        except OverflowError:
            raise NeededAsConstant(path) from None
        self.records.append(Capture(path, found, kind))
        value = self._signature.receive(e, str(path[-1][1]), kind, path)
        pending = [] if isinstance(kind, ArrayKind | ListKind | RecordKind) else [value]
        for each in pending:
            self._passed[each] = path
            pending += each.items if isinstance(each, Tuple) else ()
        return value


def is_fixed_point(value: object) -> bool:
    """Whether it is one of our fixed-point objects, classes or functions."""
    module = getattr(value, "__module__", None)
    return isinstance(module, str) and module.startswith(("lanewise.fixedpoint", "lanewise.iso"))


def _is_array(value: object) -> bool:
    """Or a list: its contents may change, so it is passed on each call."""
    if isinstance(value, np.ndarray) or type(value) is list:
        return True
    return hasattr(type(value), "__lanewise_kind__") and isinstance(kind_of(value), ArrayKind)


def _is_stable(holder: object) -> bool:
    if isinstance(holder, ModuleType):
        return holder.__name__.partition(".")[0] in _STABLE_PACKAGES
    return isinstance(holder, _STABLE_CLASSES)
