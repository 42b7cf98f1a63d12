"""The call that an export is made from: its arguments, and what the kernel does with them here."""

from __future__ import annotations

import copy
import ctypes
import warnings
from collections.abc import Iterator, Sequence
from itertools import combinations, count
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from lanewise.firmware.refusals import at_definition, refuse_the_unexportable
from lanewise.frontend.source import Definition
from lanewise.frontend.translate import translate
from lanewise.frontend.translation import Translation
from lanewise.ir import ops
from lanewise.ir.builder import Builder, i64
from lanewise.ir.instructions import Function, Location
from lanewise.ir.types import I64, PTR
from lanewise.ir.values import TRUE
from lanewise.kernel import Kernel
from lanewise.numeric.fixed_objects import ArrayObject
from lanewise.numeric.kinds import ArrayKind, Kind, RecordKind, ScalarKind, TupleKind, kind_of
from lanewise.pipeline import Optimized
from lanewise.runtime.specialization import Specialization

if TYPE_CHECKING:
    from lanewise.export import Request

_MOST_ELEMENTS = 1 << 24


class Outcome(NamedTuple):
    arguments: list[object]  # as the call has left them
    result: Any
    exception: Exception | None
    allocated: dict[Location | None, int]  # the most bytes that each place has asked for


class Example:
    """Its arguments are dense copies, in which each field already has the type that the kernel would give it."""

    def __init__(self, request: Request, calls_math: bool = False) -> None:
        self.calls_math = calls_math
        self.definition: Definition = request.definition
        self.options = request.options
        _refuse_too_much_data(request)
        self.arguments = copied(request.arguments)
        self.kinds: Sequence[Kind] = [kind_of(argument) for argument in self.arguments]
        self.translation = self._settled(overlapping=False)
        self.overlaps = self._overlaps(request)
        if self.overlaps:
            self.translation = self._settled(overlapping=True)

    def _settled(self, overlapping: bool) -> Translation:
        while True:
            translation = translate(
                self.definition, self.arguments, self.kinds, overlapping=overlapping, calls_math=self.calls_math
            )
            refuse_the_unexportable(translation, self.definition, self.kinds)
            held = {(cell.instance, cell.field): cell.kind for cell in translation.cells}
            numbers = count()
            kinds = [_holding(*pair, held, numbers) for pair in zip(self.arguments, self.kinds, strict=True)]
            if kinds == self.kinds:
                return translation
            self.kinds = kinds

    def _overlaps(self, request: Request) -> bool:
        found = [each for pair in zip(request.arguments, request.kinds, strict=True) for each in _memories(*pair)]
        arrays = [(value, is_field) for value, is_field in found if isinstance(value, np.ndarray)]
        pairs = combinations(zip(arrays, self.translation.written, strict=False), 2)
        shared = [
            one[1] or other[1]
            for (one, writes), (other, also_writes) in pairs
            if (writes or also_writes) and np.may_share_memory(one[0], other[0])
        ]
        instances = [id(value) for value, _ in found if not isinstance(value, np.ndarray)]
        is_repeated = any(instances.count(instances[cell.instance]) > 1 for cell in self.translation.cells)
        if any(shared) or is_repeated:
            cause = "a struct holds its own data, but here something that the kernel changes is in two places"
            raise at_definition(self.definition, cause, "give each field its own array or instance")
        return bool(shared)

    def run(self) -> Outcome:
        arguments = copied(self.arguments)
        kinds = [kind_of(argument) for argument in arguments]
        function = self.definition.function
        reference = _Reference(
            Kernel(function, self.options._replace(target="c")), arguments, kinds, frozenset(), False
        )
        native = Specialization(reference.compiled(), function, _never_called, _never_called)
        native.renew(arguments, kinds)
        result = exception = None
        try:
            with warnings.catch_warnings(action="ignore"):
                result = native(*arguments)
        except Exception as error:
            exception = error
        return Outcome(arguments, result, exception, {loc: size.value for loc, size in reference.sizes.items()})


class _Reference(Optimized):
    """The kernel as exports compute it, in order and without fused multiply-add. It notes the sizes of new arrays."""

    def _has_fma(self) -> bool:
        return False

    def _outline(self, origins: set[Location]) -> None:
        pass

    def _vectorize(self, function: Function) -> bool:
        self.sizes: dict[Location | None, ctypes.c_int64] = {}
        for instr in [instr for instr in function.instructions() if instr.op is ops.ALLOCATE]:
            code, most = Builder.ahead_of(instr), self.sizes.setdefault(instr.loc, ctypes.c_int64())
            address = code.cast(ops.INTTOPTR, i64(ctypes.addressof(most)), PTR)
            code.store(code.apply(ops.SMAX, code.load(I64, address, 8), instr.operands[0]), address, 8)
            instr.set_operand(1, TRUE)  # a self-test's memory starts as zeros
        return False


def _refuse_too_much_data(request: Request) -> None:
    found = [value for pair in zip(request.arguments, request.kinds, strict=True) for value, _ in _memories(*pair)]
    if (size := sum(value.size for value in found if isinstance(value, np.ndarray))) > _MOST_ELEMENTS:
        limit = f"an export writes its arguments out as text, so they may have {_MOST_ELEMENTS:,} elements in all"
        raise ValueError(f"{limit}, not {size:,}; give shorter arrays, since the code serves any length")


def _never_called(*_: object) -> object:
    raise AssertionError("the code was compiled for these very arguments")


def copied(values: Sequence[object]) -> list[object]:
    return [_copy(value, kind_of(value)) for value in values]


def _copy(value: Any, kind: Kind) -> object:
    if isinstance(kind, ArrayKind):
        dense = np.array(ndarray_of(value), order="F" if kind.layout == "F" else "C")
        return type(value)(value.spec, dense, value.declared) if isinstance(value, ArrayObject) else dense
    if isinstance(kind, TupleKind):
        return _like(value, map(_copy, value, kind.items))
    if isinstance(kind, RecordKind):
        value = copy.copy(value)
        for name, item in zip(kind.names, kind.items, strict=True):
            object.__setattr__(value, name, _copy(getattr(value, name), item))
    return value


def _like(sequence: Any, items: Iterator[object]) -> object:
    return list(items) if type(sequence) is list else tuple.__new__(type(sequence), items)


def ndarray_of(array: Any) -> np.ndarray[Any, Any]:
    return np.asarray(array.storage if isinstance(array, ArrayObject) else array)


def _holding(value: Any, kind: Kind, held: dict[tuple[int, str], Kind], numbers: Iterator[int]) -> Kind:
    """The kind with its assigned fields as their cells have them. Converts those fields."""
    if isinstance(kind, TupleKind):
        return TupleKind(
            tuple(_holding(*pair, held, numbers) for pair in zip(value, kind.items, strict=True)), kind.cls
        )
    if not isinstance(kind, RecordKind):
        return kind
    number, items = next(numbers), []
    for name, item in zip(kind.names, kind.items, strict=True):
        if (number, name) in held:
            setattr(value, name, _converted(getattr(value, name), held[number, name]))
        items.append(held.get((number, name)) or _holding(getattr(value, name), item, held, numbers))
    return RecordKind(kind.cls, kind.names, tuple(items), kind.others, kind.dict_size)


def _converted(value: Any, kind: Kind) -> object:
    if isinstance(kind, TupleKind):
        return _like(value, map(_converted, value, kind.items))
    return kind.cls(value) if isinstance(kind, ScalarKind) else value


def _memories(value: Any, kind: Kind, is_field: bool = False) -> Iterator[tuple[object, bool]]:
    """The instances and the ndarrays, in the order of their parts, with whether each is in a field."""
    if isinstance(kind, ArrayKind):
        yield ndarray_of(value), is_field
    elif isinstance(kind, TupleKind):
        for pair in zip(value, kind.items, strict=True):
            yield from _memories(*pair, is_field)
    elif isinstance(kind, RecordKind):
        yield value, is_field
        for name, item in zip(kind.names, kind.items, strict=True):
            yield from _memories(getattr(value, name), item, True)
