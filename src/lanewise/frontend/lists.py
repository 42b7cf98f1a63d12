"""Lists that change, or whose length is known only at run time. `list_layout` says how they lie in memory."""

from __future__ import annotations

from collections.abc import Hashable, Iterator

from lanewise.frontend import integers, slots
from lanewise.frontend import list_layout as layout
from lanewise.frontend.allocation import new_array
from lanewise.frontend.arrays import Array, Element, extent
from lanewise.frontend.assignment import assign, common_element
from lanewise.frontend.emitter import Diverged, Emitter
from lanewise.frontend.integers import ONE, ZERO, compared
from lanewise.frontend.joins import either_way
from lanewise.frontend.list_contents import Contents, form_of_kind
from lanewise.frontend.nests import for_each
from lanewise.frontend.ranges import sliced
from lanewise.frontend.scalars import Scalar, constant, convert, integer
from lanewise.frontend.slots import WORD, words_of
from lanewise.frontend.tuples import Slice, Tuple
from lanewise.frontend.values import NONE, Form, Method, Sequence, Value
from lanewise.ir import ops
from lanewise.ir import values as ir
from lanewise.ir.builder import i64
from lanewise.ir.flags import INBOUNDS
from lanewise.ir.instructions import Site
from lanewise.ir.types import I8, I64, PTR, Type
from lanewise.library import list_routines as routines
from lanewise.numeric.kinds import EXTENT_LIMIT, INT, Kind, ListKind

_FIRST_CAPACITY = 16
_NO_MEMORY = Site("MemoryError", "Unable to allocate {0} bytes for a list")
_RARELY = (1, 2000)


class List(Value):
    __slots__ = ("contents", "header")

    def __init__(self, contents: Contents, header: ir.Value) -> None:
        self.contents = contents
        self.header = header

    def describe(self) -> str:
        return "a list"

    def form(self, e: Emitter) -> Form:
        return ListForm(self.contents)

    def truth(self, e: Emitter) -> ir.Value:
        return self.length(e).truth(e)

    def binary(self, e: Emitter, operator: str, other: Value, reflected: bool) -> Value | None:
        if operator == "*" and isinstance(other, Scalar):
            return e.inline(routines.repeated, self, integer(e, other, "a list's multiplier"))
        if not isinstance(other, List) and not (isinstance(other, Tuple) and other.cls is list):
            return None
        routine = {"+": routines.joined, "==": routines.are_equal, "!=": routines.differ}.get(operator)
        return routine and e.inline(routine, *((other, self) if reflected else (self, other)))

    def augmented(self, e: Emitter, operator: str, other: Value) -> Value | None:
        if operator == "*":
            raise e.error("`*=` isn't supported for a list", fix="write a = a * n")
        if operator != "+":
            return None
        e.inline(routines.extend, self, other)
        return self

    def contains(self, e: Emitter, item: Value) -> ir.Value:
        return e.inline(routines.contains, self, item).truth(e)

    def attribute(self, e: Emitter, name: str) -> Value | None:
        if name in ("append", "pop", "clear"):
            return Method(name, lambda e, *arguments: getattr(self, name)(e, *arguments))
        routine = routines.METHODS.get(name)
        return routine and Method(name, lambda e, *given, **named: e.invoke(e.lift(routine), [self, *given], named))

    def item(self, e: Emitter, index: Value) -> Value:
        if isinstance(index, Slice):
            start, step, count = sliced(e, index, self.length(e))
            return e.inline(routines.taken, self, start, step, count)
        return self._load(e, self._position(e, index, "list index out of range"))

    def set_item(self, e: Emitter, index: Value, value: Value) -> None:
        if isinstance(index, Slice):
            raise e.error("a kernel can't assign to a slice of a list", fix="assign each item")
        form = self.contents.admit(e, value)
        position = self._position(e, index, "list assignment index out of range")
        _store(e, self._get(e, layout.ITEMS), form, position, value)
        self._note_change(e)

    def sequence(self, e: Emitter) -> Sequence:
        return Sequence(self.length(e), lambda position: self.item(e, position), lambda: self.length(e))

    def as_array(self, e: Emitter, element: Element | None = None) -> Array:
        form = self.contents.form(e)
        if form is None:
            return new_array(e, element or common_element(e, []), [ZERO])
        with e.scratch():
            sample = form.unpack(e, map(ir.Argument, form.types()))
        fields = sample.items if isinstance(sample, Tuple) else [sample]
        length = self.length(e)
        shape = [length, constant(len(fields))] if isinstance(sample, Tuple) else [length]
        result = new_array(e, element or common_element(e, fields), shape)
        rows = result.with_axes(result.axes[1:])

        def copy(at: list[Scalar]) -> None:
            row = Array(result.element, result.memory, rows.axes, [*at, *result.origin[1:]])
            assign(e, row, self._load(e, at[0]))

        for_each(e, [length], copy)
        return result

    def length(self, e: Emitter) -> Scalar:
        return extent(e.apply(ops.AND, self._get(e, layout.LENGTH), i64(EXTENT_LIMIT - 1)))

    def append(self, e: Emitter, value: Value, /) -> Value:
        form, length = self.contents.admit(e, value), self.length(e)
        longer = integers.plus(e, length, ONE)
        words = integers.times(e, longer, constant(words_of(form.types())))
        is_full = e.icmp("ugt", words.ir, self._get(e, layout.CAPACITY))
        either_way(e, is_full, lambda: self._grow(e, words), lambda: NONE, _RARELY)
        _store(e, self._get(e, layout.ITEMS), form, length, value)
        self._set_length(e, longer)
        return NONE

    def pop(self, e: Emitter, index: Value | None = None, /) -> Value:
        length = self.length(e)
        e.require(length.truth(e), IndexError, "pop from empty list")
        last = integers.bounded(integers.minus(e, length, ONE), 0, EXTENT_LIMIT - 1)
        position = last if index is None else self._position(e, index, "pop index out of range")
        item = self._load(e, position)
        if index is not None:
            e.inline(routines.close_gap, self, position)
        self._set_length(e, last)
        return item

    def clear(self, e: Emitter) -> Value:
        self._set_length(e, ZERO)
        return NONE

    def _position(self, e: Emitter, index: Value, message: str) -> Scalar:
        position = convert(e, integer(e, index, "a list's index"), INT)
        checked = e.checked(ops.SUBSCRIPT, position.ir, self.length(e).ir, Site("IndexError", message))
        return extent(checked)

    def _load(self, e: Emitter, position: Scalar) -> Value:
        form = self.contents.form(e)
        if form is None:  # nothing is ever stored, so no position is in range
            e.unreachable()
            raise Diverged
        places = _addresses(e, self._get(e, layout.ITEMS), form, position)
        return form.unpack(e, slots.load(e, form.types(), places))

    def _grow(self, e: Emitter, words: Scalar) -> Value:
        old, old_capacity = self._get(e, layout.ITEMS), self._get(e, layout.CAPACITY)
        new = self.allocate_items(e, e.apply(ops.SHL, words.ir, i64(1)))
        memcpy = e.module.declare("memcpy", PTR, (PTR, PTR, I64))
        e.call(PTR, memcpy, new, old, e.apply(ops.MUL, old_capacity, i64(WORD)))
        e.store(ir.null(), e.gep(I8, old, i64(-layout.FIRST_ITEM)), WORD)
        return NONE

    def allocate_items(self, e: Emitter, capacity: ir.Value) -> ir.Value:
        size = e.apply(ops.ADD, e.apply(ops.MUL, capacity, i64(WORD)), i64(layout.FIRST_ITEM))
        block = e.emit(ops.ALLOCATE, PTR, (size, ir.FALSE), _NO_MEMORY)
        items = e.gep(I8, block, i64(layout.FIRST_ITEM), flags=INBOUNDS)
        e.store(self.header, block, WORD)
        self.put(e, layout.ITEMS, items)
        self.put(e, layout.CAPACITY, capacity)
        return items

    def _set_length(self, e: Emitter, length: Scalar) -> None:
        self.put(e, layout.LENGTH, length.ir)
        self._note_change(e)

    def _note_change(self, e: Emitter) -> None:
        self.contents.form(e)  # so that meeting an argument later makes a new translation
        if self.contents.root.is_argument:
            self.put(e, layout.CHANGED, i64(1))

    def _get(self, e: Emitter, field: int) -> ir.Value:
        return e.load(PTR if field == layout.ITEMS else I64, self._field(e, field), WORD)

    def put(self, e: Emitter, field: int, value: ir.Value) -> None:
        e.store(value, self._field(e, field), WORD)

    def _field(self, e: Emitter, field: int) -> ir.Value:
        return e.element(self.header, [(i64(field // WORD), i64(layout.HEADER_SIZE // WORD), i64(WORD))], INBOUNDS)


def _addresses(e: Emitter, items: ir.Value, form: Form, position: Scalar) -> Iterator[ir.Value]:
    """Of an item's parts."""
    words, offset = words_of(form.types()), 0
    for type in form.types():
        row = position.ir, i64(EXTENT_LIMIT), i64(words * WORD)
        yield e.element(items, [row, (i64(offset), i64(words), i64(WORD))] if words > 1 else [row], INBOUNDS)
        offset += words_of([type])


def _store(e: Emitter, items: ir.Value, form: Form, position: Scalar, value: Value) -> None:
    slots.store(e, form.pack(e, value), _addresses(e, items, form, position))


def _with_room(e: Emitter, contents: Contents, length: Scalar, capacity: ir.Value) -> tuple[List, ir.Value]:
    made = List(contents, e.emit(ops.ALLOCATE, PTR, (i64(layout.HEADER_SIZE), ir.FALSE), _NO_MEMORY))
    made.put(e, layout.LENGTH, length.ir)
    made.put(e, layout.OBJECT, ir.null())
    return made, made.allocate_items(e, capacity)


def new_list(e: Emitter, place: Hashable, items: tuple[Value, ...] = ()) -> List:
    contents = e.lists.setdefault(place, Contents())
    form = [contents.admit(e, item) for item in items][-1] if items else None
    words = len(items) * words_of(form.types()) if form else 0
    made, memory = _with_room(e, contents, constant(len(items)), i64(max(words, _FIRST_CAPACITY)))
    for position, item in enumerate(items):
        _store(e, memory, contents.admit(e, item), constant(position), item)
    return made


class Filling(Value):
    """A new list of a known length, to which each item is about to be stored once, so that the loop can vectorize."""

    __slots__ = ("_items", "made")

    def __init__(self, e: Emitter, place: Hashable, length: Scalar) -> None:
        contents = e.lists.setdefault(place, Contents())
        form = contents.form(e)
        e.require(compared(e, "lt", length, constant(EXTENT_LIMIT)), MemoryError, "Unable to allocate a list")
        capacity = e.apply(ops.MUL, length.ir, i64(words_of(form.types()) if form else 0))
        self.made, self._items = _with_room(e, contents, length, capacity)

    def set_item(self, e: Emitter, index: Value, value: Value) -> None:
        _store(e, self._items, self.made.contents.admit(e, value), integer(e, index, "an index"), value)

    def attribute(self, e: Emitter, name: str) -> Value:
        return self.made


class Rows(Value):
    """A comprehension of rows that is about to become an array: a list of all their items, and one of their lengths."""

    __slots__ = ("_items", "_widths")

    def __init__(self, items: Value, widths: Value) -> None:
        self._items = items
        self._widths = widths

    def describe(self) -> str:
        return "a list of rows"

    def as_array(self, e: Emitter, element: Element | None = None) -> Value:
        return e.inline(routines.stacked, self._items.as_array(e, element), self._widths)


def received(e: Emitter, kind: ListKind, place: Hashable, header: ir.Value) -> List:
    """A list that is an argument."""
    form = None if kind.item is None else form_of_kind(e, kind.item)
    return List(e.lists.setdefault(place, Contents(form, True)), header)


class ListForm(Form):
    __slots__ = ("contents",)

    def __init__(self, contents: Contents) -> None:
        self.contents = contents

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ListForm) and self.contents.root is other.contents.root

    def kind(self, e: Emitter) -> Kind:
        return ListKind(self.contents.kind(e))

    def types(self) -> list[Type]:
        return [PTR]

    def meet(self, e: Emitter, other: Form) -> Form | None:
        if not isinstance(other, ListForm):
            return None
        self.contents.merge(e, other.contents)
        return self

    def pack(self, e: Emitter, value: Value) -> list[ir.Value]:
        assert isinstance(value, List)
        return [value.header]

    def unpack(self, e: Emitter, parts: Iterator[ir.Value]) -> Value:
        return List(self.contents, next(parts))
