"""Reads metadata. Nodes are kept as text; branch weights and loop hints are also understood."""

from __future__ import annotations

import re
from typing import NamedTuple

from lanewise.ir.annotations import LoopHints
from lanewise.ir.reading.terms import TermReader
from lanewise.ir.reading.tokens import has_sigil, is_number
from lanewise.ir.types import IntType
from lanewise.numeric.bits import to_unsigned

_READ_BY_ANALYSES = ("prof", "irr_loop")


class Metadata(NamedTuple):
    text: str
    value: str | int | None = None  # if it is a string or an integer
    operands: tuple[Metadata, ...] = ()  # if it is a tuple written in place


class MetadataReader:
    def __init__(self, terms: TermReader) -> None:
        self.tokens = terms.tokens
        self.terms = terms
        self.nodes: dict[str, Metadata] = {}

    def definition(self) -> Metadata:
        """What follows `!0 =`."""
        first = self.tokens.index
        self.tokens.accept("distinct")
        return self.node()._replace(text=self.tokens.text_from(first))

    def node(self) -> Metadata:
        """A node's number, a tuple, a string, or a node of debug information."""
        tokens = self.tokens
        first = tokens.index
        if tokens.accept("!"):
            if tokens.accept("{"):
                operands = tokens.list_until("}", self._operand)
                return Metadata(tokens.text_from(first), None, tuple(operands))
            value = tokens.string()
            return Metadata(tokens.text_from(first), value)
        if not has_sigil(tokens.peek(), "!"):
            raise tokens.expected("metadata")
        if not is_number(tokens.take()[1:]):
            tokens.expect("(")
            tokens.list_until(")", self._field)
        return Metadata(tokens.text_from(first))

    def _field(self) -> None:
        """One of a node of debug information, such as `line: 3`. We know its syntax, but not its meaning."""
        tokens = self.tokens
        if tokens.peek().endswith(":"):
            tokens.take()
        token = tokens.peek()
        if token.startswith("!"):
            self.node()
        elif token == "{":
            tokens.skip_group()
        elif re.fullmatch(r'-?[0-9]+|true|false|null|[A-Z]\w*|"[^"]*"', token):
            tokens.take()
            while tokens.accept("|"):
                tokens.take()
        elif token in (",", ")"):
            raise tokens.expected("a value")
        else:
            self._operand()

    def _operand(self) -> Metadata:
        tokens = self.tokens
        first = tokens.index
        if tokens.peek().startswith("!"):
            return self.node()
        if tokens.accept("null"):
            return Metadata("null")
        type = self.terms.type()
        if isinstance(type, IntType) and (tokens.peek() in ("true", "false") or not tokens.peek().isidentifier()):
            value = to_unsigned(self.terms.integer(type), type.bits)
            return Metadata(tokens.text_from(first), value)
        tokens.skip_group()
        while tokens.peek() not in (",", "}"):
            tokens.skip_group()
        return Metadata(tokens.text_from(first))

    def is_at_attachment(self, ahead: int = 0) -> bool:
        tokens = self.tokens
        return has_sigil(tokens.peek(ahead), "!") and tokens.peek(ahead + 1) != "="

    def attachment(self) -> tuple[str, Metadata]:
        """Reads `!kind !node`."""
        kind = self.tokens.take()[1:]
        return kind, self.node()

    def text(self, kind: str, node: Metadata) -> str:
        """The node as an instruction or function holds it. Analyses can't look a number up, so theirs are in full."""
        resolved = self._resolve(node)
        if kind in _READ_BY_ANALYSES and resolved.operands:
            return "!{" + ", ".join(operand.text for operand in resolved.operands) + "}"
        return node.text

    def weights(self, node: Metadata) -> tuple[int, ...] | None:
        values = [operand.value for operand in self._resolve(node).operands]
        if values[:1] != ["branch_weights"]:
            return None
        return tuple(value for value in values if isinstance(value, int))

    def loop_hints(self, node: Metadata) -> LoopHints:
        properties = []
        settings: dict[str, int] = {}
        for operand in self._resolve(node).operands[1:]:
            name, value, *_ = [*(part.value for part in self._resolve(operand).operands), None, None]
            properties.append((name if isinstance(name, str) else "", operand.text))
            if isinstance(name, str):
                settings[name.removeprefix("llvm.loop.")] = value if isinstance(value, int) else 1
        vectorize = bool(settings["vectorize.enable"]) if "vectorize.enable" in settings else None
        if settings.get("isvectorized") or (settings.get("disable_nonforced") and not vectorize):
            vectorize = False
        # Like LLVM, ignore a count that isn't a power of two or is past its limit.
        width, interleave = (
            count if (count := settings.get(name, 0)).bit_count() == 1 and count <= limit else 0
            for name, limit in (("vectorize.width", 64), ("interleave.count", 16))
        )
        return LoopHints(tuple(properties), vectorize, width, interleave)

    def _resolve(self, node: Metadata) -> Metadata:
        return self.nodes.get(node.text, node)
