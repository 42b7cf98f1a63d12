"""Tuples and named tuples. They exist only at compile time: each item is a value of its own."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import SupportsIndex, cast

from lanewise.errors import CompileError
from lanewise.frontend import joins
from lanewise.frontend.emitter import Emitter, truth_constant
from lanewise.frontend.integers import ZERO, compared, is_equal
from lanewise.frontend.scalars import Scalar, constant, convert, integer
from lanewise.frontend.values import NONE, Form, Method, Sequence, Value
from lanewise.ir import ops
from lanewise.ir import values as ir
from lanewise.ir.builder import i64
from lanewise.ir.flags import INBOUNDS
from lanewise.ir.types import Type
from lanewise.limits import LARGEST_TUPLE
from lanewise.numeric.kinds import INT, Kind, TupleKind

# An item of a longer tuple of constants is loaded from a table.
_MOST_SELECTED = 4


class Slice(Value):
    """`start:stop:step`, in a subscript. A part that is left out is None."""

    __slots__ = ("start", "step", "stop")

    def __init__(self, start: Value = NONE, stop: Value = NONE, step: Value = NONE) -> None:
        self.start = start
        self.stop = stop
        self.step = step

    def describe(self) -> str:
        return "a slice"


class Tuple(Value):
    """`cls` is `tuple` or a named tuple's class. It is `list` for a list that is only read, as in `x in [1, 2]`."""

    __slots__ = ("cls", "items", "size")

    def __init__(self, items: Iterable[Value], cls: type = tuple) -> None:
        self.items = tuple(items)
        self.cls = cls
        self.size: int = sum(item.size + 1 if isinstance(item, Tuple) else 1 for item in self.items)
        if self.size > LARGEST_TUPLE:
            raise CompileError(f"a tuple is too large: over {LARGEST_TUPLE:,} items", fix="use an array")

    def describe(self) -> str:
        return f"{self.cls.__name__}({', '.join(item.describe() for item in self.items)})"

    def form(self, e: Emitter) -> Form:
        if self.cls is list:
            return super().form(e)
        return TupleForm([joins.form_of(e, item) for item in self.items], self.cls)

    def kept(self, e: Emitter) -> Value:
        items = tuple(item.kept(e) for item in self.items)
        return self if items == self.items else Tuple(items, self.cls)

    def truth(self, e: Emitter) -> ir.Value:
        return truth_constant(bool(self.items))

    def binary(self, e: Emitter, operator: str, other: Value, reflected: bool) -> Value | None:
        cls = list if self.cls is list else tuple
        if operator == "+" and isinstance(other, Tuple) and (other.cls is list) == (cls is list):
            return Tuple(self.items + other.items, cls)
        if operator == "*" and type(count := e.constant_of(other)) is int and count * len(self.items) <= 1024:
            return Tuple(self.items * count, cls)
        return None

    def attribute(self, e: Emitter, name: str) -> Value | None:
        fields: tuple[str, ...] = getattr(self.cls, "_fields", ())
        if name in fields:
            return self.items[fields.index(name)]
        if name == "_replace" and fields:
            return Method(name, self._replace, fields)
        if name in ("count", "index"):
            from lanewise.library.list_routines import METHODS

            return Method(name, lambda e, wanted, /: e.inline(METHODS[name], self, wanted))
        return None

    def _replace(self, e: Emitter, fields: tuple[str, ...], /, **changes: Value) -> Value:
        for name in changes:
            if name not in fields:
                raise e.error(f"{self.cls.__name__} has no field '{name}'")
        return Tuple([changes.get(name, item) for name, item in zip(fields, self.items, strict=True)], self.cls)

    def item(self, e: Emitter, index: Value) -> Value:
        if isinstance(index, Slice):
            limits = slice(*(_constant_limit(e, part) for part in (index.start, index.stop, index.step)))
            if limits.step == 0:
                e.fail(ValueError, "slice step cannot be zero")
            return Tuple(self.items[limits], list if self.cls is list else tuple)
        position = integer(e, index, "a tuple's index")
        count = len(self.items)
        inside = e.both(compared(e, "ge", position, constant(-count)), compared(e, "lt", position, constant(count)))
        if inside is ir.FALSE or not count:
            e.fail(IndexError, f"{'list' if self.cls is list else 'tuple'} index out of range")
        e.require(inside, IndexError, f"{'list' if self.cls is list else 'tuple'} index out of range")
        return self._at(e, convert(e, position, INT))

    def sequence(self, e: Emitter) -> Sequence:
        return Sequence(constant(len(self.items)), lambda position: self._at(e, position))

    def _at(self, e: Emitter, position: Scalar) -> Value:
        if position.constant is not None:
            return self.items[position.low]
        numbers = [item for item in self.items if isinstance(item, Scalar) and item.constant is not None]
        if len(numbers) == len(self.items) > _MOST_SELECTED and (found := _looked_up(e, numbers, position)):
            return found
        result = self.items[-1]
        for index, item in enumerate(self.items[:-1]):
            chosen = e.either(is_equal(e, position, index), is_equal(e, position, index - len(self.items)))
            result = joins.select(e, chosen, item, result)
        return result


def _looked_up(e: Emitter, numbers: list[Scalar], position: Scalar) -> Value | None:
    """A constant, loaded from a table."""
    form = joins.common_form(e, joins.RESULT, numbers)
    type, *others = form.types()
    if others or type.bits < 8 or any(form.may_refuse(number) for number in numbers):
        return None
    table = e.table([cast("ir.Constant", form.pack(e, number)[0]) for number in numbers])
    count, size = i64(len(numbers)), type.bits // 8
    index = position.ir
    if position.low < 0:
        index = e.select(compared(e, "lt", position, ZERO), e.apply(ops.ADD, index, count), index)
    return form.unpack(e, iter([e.load(type, e.element(table, [(index, count, i64(size))], INBOUNDS), size)]))


def _constant_limit(e: Emitter, part: Value) -> int | None:
    limit = e.constant_of(part)
    if limit is not None and not isinstance(limit, SupportsIndex):
        raise e.error("a tuple can only be sliced by constant integers, since its length is part of its type")
    return None if limit is None else limit.__index__()


class TupleForm(Form):
    __slots__ = ("cls", "items")

    def __init__(self, items: list[Form], cls: type) -> None:
        self.items = items
        self.cls = cls

    def __eq__(self, other: object) -> bool:
        return isinstance(other, TupleForm) and self.cls is other.cls and self.items == other.items

    def kind(self, e: Emitter) -> Kind:
        return TupleKind(tuple(item.kind(e) for item in self.items), self.cls)

    def as_result(self) -> Form:
        return TupleForm([item.as_result() for item in self.items], self.cls)

    def types(self) -> list[Type]:
        return [type for item in self.items for type in item.types()]

    def meet(self, e: Emitter, other: Form) -> Form | None:
        return self._combined(e, other, joins.meet)

    def widen(self, e: Emitter, other: Form) -> Form | None:
        return self._combined(e, other, joins.widen)

    def _combined(self, e: Emitter, other: Form, combine: Callable[[Emitter, Form, Form], Form | None]) -> Form | None:
        if not isinstance(other, TupleForm) or self.cls is not other.cls or len(self.items) != len(other.items):
            return None
        items = [met for pair in zip(self.items, other.items, strict=True) if (met := combine(e, *pair))]
        return TupleForm(items, self.cls) if len(items) == len(self.items) else None

    def may_refuse(self, value: Value) -> bool:
        return any(form.may_refuse(item) for form, item in self._paired(value))

    def pack(self, e: Emitter, value: Value) -> list[ir.Value]:
        return [part for form, item in self._paired(value) for part in form.pack(e, item)]

    def unpack(self, e: Emitter, parts: Iterator[ir.Value]) -> Value:
        return Tuple([item.unpack(e, parts) for item in self.items], self.cls)

    def _paired(self, value: Value) -> Iterator[tuple[Form, Value]]:
        assert isinstance(value, Tuple)
        return zip(self.items, value.items, strict=True)
