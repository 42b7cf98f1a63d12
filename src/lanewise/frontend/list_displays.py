"""`[a, b]`. A list that is only read exists at compile time, as a tuple does. Any other use puts it in memory."""

from __future__ import annotations

import ast
from collections.abc import Hashable, Iterable
from typing import NoReturn

from lanewise.frontend.emitter import Emitter, TranslateAgain
from lanewise.frontend.tuples import Slice, Tuple
from lanewise.frontend.values import Value


def display(e: Emitter, node: ast.expr, items: Iterable[Value]) -> Value:
    place, values = (node, *e.callers), tuple(items)
    if values and place not in e.lists:
        return Display(values, place)
    from lanewise.frontend.lists import new_list

    return new_list(e, place, values)


class Display(Tuple):
    __slots__ = ("place",)

    def __init__(self, items: Iterable[Value], place: Hashable) -> None:
        """`place` is where it was written, or where the list was that it is made from."""
        super().__init__(items, list)
        self.place = place

    def form(self, e: Emitter) -> NoReturn:
        self._needed_in_memory(e)

    def kept(self, e: Emitter) -> Value:
        return self._derived(super().kept(e))

    def binary(self, e: Emitter, operator: str, other: Value, reflected: bool) -> Value | None:
        result = super().binary(e, operator, other, reflected)
        if result is None and operator == "*":
            self._needed_in_memory(e)
        return result and self._derived(result)

    def augmented(self, e: Emitter, operator: str, other: Value) -> NoReturn:
        self._needed_in_memory(e)

    def attribute(self, e: Emitter, name: str) -> Value | None:
        return self._needed_in_memory(e) if hasattr(list, name) else None

    def item(self, e: Emitter, index: Value) -> Value:
        if isinstance(index, Slice) and e.constant_of(index) is NotImplemented:
            self._needed_in_memory(e)
        return self._derived(super().item(e, index))

    def set_item(self, e: Emitter, index: Value, value: Value) -> NoReturn:
        self._needed_in_memory(e)

    def _derived(self, value: Value) -> Value:
        return Display(value.items, self.place) if type(value) is Tuple and value.cls is list else value

    def _needed_in_memory(self, e: Emitter) -> NoReturn:
        from lanewise.frontend.list_contents import Contents

        e.lists.setdefault(self.place, Contents())
        raise TranslateAgain
