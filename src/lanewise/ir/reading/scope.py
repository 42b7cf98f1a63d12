"""The names of one function's values and blocks, which may be used ahead of their definitions."""

from __future__ import annotations

from lanewise.ir.instructions import Block, Function
from lanewise.ir.reading.tokens import Tokens, is_number, name_of
from lanewise.ir.types import Type
from lanewise.ir.values import Local


def _key(token: str) -> str | int:
    """`%0` is a number, but `%"0"` is a name."""
    return int(token[1:]) if is_number(token[1:]) else name_of(token)


class Scope:
    def __init__(self, tokens: Tokens, function: Function) -> None:
        self.tokens = tokens
        self.function = function
        self._items: dict[str | int, Local | Block] = {}
        self._awaited: dict[str | int, int] = {}  # used but not yet defined, with the place of the first use
        self._next_number = 0

    def use_value(self, type: Type) -> Local:
        """Reads a name."""
        value = self._use(type)
        if not isinstance(value, Local) or value.type is not type:
            raise self._clash(value, type.text, self.tokens.index - 1)
        return value

    def use_block(self) -> Block:
        block = self._use(None)
        if not isinstance(block, Block):
            raise self._clash(block, "a label", self.tokens.index - 1)
        return block

    def defined_value(self, index: int) -> Local:
        """The value that the token at `index` names, once the whole function has been read."""
        value = self._items.get(_key(self.tokens.texts[index]))
        if not isinstance(value, Local):
            raise self.tokens.error(f"{self.tokens.texts[index]} is not defined", index)
        return value

    def define_value(self, value: Local, token: str, index: int) -> None:
        """Gives it the name `token` or, if that is empty, the next number."""
        key = self._new_key(token, index)
        if key in self._awaited:
            stand_in, first_use = self._items[key], self._awaited.pop(key)
            if not isinstance(stand_in, Local) or stand_in.type is not value.type:
                raise self._clash(value, stand_in.type.text if isinstance(stand_in, Local) else "a label", first_use)
            stand_in.replace_uses(value)
        value.name = key if isinstance(key, str) else ""
        self._items[key] = value

    def define_block(self, token: str, index: int) -> Block:
        key = self._new_key(token, index)
        block = self._items.setdefault(key, Block(self.function))
        if not isinstance(block, Block):
            raise self._clash(Block(self.function), block.type.text, self._awaited[key])
        self._awaited.pop(key, None)
        block.name = key if isinstance(key, str) else ""
        self.function.blocks.append(block)
        return block

    def check_all_defined(self) -> None:
        for index in self._awaited.values():
            raise self.tokens.error(f"{self.tokens.texts[index]} is not defined", index)

    def _use(self, type: Type | None) -> Local | Block:
        key = _key(self.tokens.take())
        if key not in self._items:
            self._items[key] = Local(type) if type else Block(self.function)
            self._awaited[key] = self.tokens.index - 1
        return self._items[key]

    def _new_key(self, token: str, index: int) -> str | int:
        key = (_key(token) if token else "") or (0 if token == "%0" else self._next_number)
        if key in self._items and key not in self._awaited:
            raise self.tokens.error(f"{token} is defined twice", index)
        if isinstance(key, int):
            if key < self._next_number:
                raise self.tokens.error(f"numbers must rise: this should be %{self._next_number} or more", index)
            self._next_number = key + 1
        return key

    def _clash(self, item: Local | Block, use: str, index: int) -> Exception:
        nature = f"has type {item.type}" if isinstance(item, Local) else "is a label"
        return self.tokens.error(f"{self.tokens.texts[index]} {nature}, but is used as {use}", index)
