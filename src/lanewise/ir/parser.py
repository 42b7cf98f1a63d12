"""Reads a module of LLVM text.

A name may be used ahead of its definition, so the text is first cut into its top-level entities, which are then read
kind by kind: types, attribute groups and metadata; the headers of globals; initializers; function bodies.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import BinaryIO, TypeVar

from lanewise.ir.annotations import Verbatim
from lanewise.ir.instructions import Function, Location, Module
from lanewise.ir.intrinsics import op_named
from lanewise.ir.layout import data_layout
from lanewise.ir.reading.attributes import AttributeReader
from lanewise.ir.reading.bodies import BodyReader
from lanewise.ir.reading.calls import CallReader
from lanewise.ir.reading.headers import HeaderReader
from lanewise.ir.reading.metadata import MetadataReader
from lanewise.ir.reading.opcodes import OpcodeReader
from lanewise.ir.reading.operands import OperandReader
from lanewise.ir.reading.scope import Scope
from lanewise.ir.reading.terms import TermReader
from lanewise.ir.reading.tokens import ParseError, Tokens, Unsupported, has_sigil, is_number, name_of
from lanewise.ir.spelling import attribute_group
from lanewise.ir.values import Global, GlobalVariable
from lanewise.limits import LARGEST_IR_MEGABYTES, room_to_recurse

__all__ = ["ParseError", "parse_module", "read_module"]

T = TypeVar("T")

_KIND_BY_KEYWORD = {
    "define": "function",
    "declare": "function",
    "attributes": "attributes",
    "source_filename": "preamble",
    "module": "preamble",
    "uselistorder_bb": "ignored",
}
_KIND_BY_SIGIL = {"@": "variable", "!": "metadata", "$": "preamble", "^": "ignored"}
_BITCODE_MAGIC = (b"BC\xc0\xde", b"\xde\xc0\x17\x0b")


def read_module(file: BinaryIO, filename: str) -> Module:
    """As `parse_module`, from a file's bytes."""
    largest = LARGEST_IR_MEGABYTES * 1_000_000
    data, start = file.read(largest + 1), Location(filename, 1, 1)
    if data.startswith(_BITCODE_MAGIC):
        raise ParseError("this is bitcode; make text with `llvm-dis`, or with clang's -S", start)
    if len(data) > largest:
        raise ParseError(f"this file is too large: over {LARGEST_IR_MEGABYTES} MB; `llvm-split` can cut it up", start)
    # LLVM text is bytes. Any that aren't UTF-8 come back out as they went in.
    return parse_module(data.decode("utf-8-sig", "surrogateescape"), filename)


def parse_module(text: str, filename: str = "<text>") -> Module:
    """The verified module, or a ParseError. A function that the IR can't hold has its text in `verbatim`."""
    tokens = Tokens(text, filename)
    try:
        with room_to_recurse():
            return _ModuleReader(tokens).read()
    except RecursionError:  # a chain of named types, each defined after its use
        raise tokens.too_deep(tokens.index) from None


def _entities(tokens: Tokens) -> dict[str, list[range]]:
    """The tokens of each top-level entity, by kind. Nothing inside an entity looks like the start of one."""
    texts = tokens.texts
    starts: list[tuple[int, str]] = []
    for index, token in enumerate(texts):
        if token == "=" and len(name := texts[index - 1]) > 1:
            if name[0] in _KIND_BY_SIGIL:
                starts.append((index - 1, _KIND_BY_SIGIL[name[0]]))
            elif name[0] == "%" and texts[index + 1] == "type":
                starts.append((index - 1, "type"))
            elif texts[index - 2] == "target":
                starts.append((index - 2, "target"))
        elif token in _KIND_BY_KEYWORD:
            starts.append((index, _KIND_BY_KEYWORD[token]))
    starts = sorted([*starts, (tokens.end, "")])
    if starts[0][0] != 0:
        raise tokens.expected("a definition or declaration")
    entities = defaultdict(list)
    for (start, kind), (stop, _) in pairwise(starts):
        entities[kind].append(range(start, stop))
    return entities


class _ModuleReader:
    def __init__(self, tokens: Tokens) -> None:
        self.tokens = tokens
        self.module = Module()
        self.terms = TermReader(tokens)
        self.attributes = AttributeReader(self.terms)
        self.metadata = MetadataReader(self.terms)
        self.headers = HeaderReader(self.attributes, self.metadata)
        self.entities = _entities(tokens)
        self.address_taken = {name_of(token) for token in self._following("blockaddress", 2) if has_sigil(token, "@")}

    def read(self) -> Module:
        for span in self.entities["type"]:
            self._define(self.terms.type_definitions, name_of(self.tokens.texts[span.start]), span.start + 3, span)
        self._read_each("target", self._target)
        self._read_each("preamble", self._preamble)
        self._read_each("type", self._type)
        self._read_each("attributes", self._attribute_group)
        self._read_each("metadata", self._metadata)
        variables = [(self._variable(span), self.tokens.index, span) for span in self._visit("variable")]
        functions = [(self._function(span), self.tokens.index, span) for span in self._visit("function")]
        for value, self.tokens.index, span in variables:
            self._finish_variable(value, span)
        for scope, self.tokens.index, span in functions:
            self._finish_function(scope, span)
        self._check_metadata_is_defined()
        return self.module

    def _visit(self, kind: str) -> Iterator[range]:
        for span in self.entities[kind]:
            self.tokens.index = span.start
            yield span

    def _read_each(self, kind: str, read: Callable[[range], None]) -> None:
        for span in self._visit(kind):
            read(span)
            self._expect_end(span)

    def _expect_end(self, span: range) -> None:
        if self.tokens.index != span.stop and self.tokens.peek() != "uselistorder":
            raise self.tokens.expected("a definition or declaration")

    def _following(self, token: str, distance: int) -> list[str]:
        texts = self.tokens.texts
        return [texts[index + distance] for index, text in enumerate(texts) if text == token]

    def _define(self, table: dict[str, T], name: str, value: T, span: range) -> None:
        if name in table:
            raise self.tokens.error(f"`{name}` is defined twice", span.start)
        table[name] = value

    def _target(self, span: range) -> None:
        tokens = self.tokens
        tokens.take()
        key = tokens.one_of(("triple", "datalayout"), "`triple` or `datalayout`")
        tokens.expect("=")
        if key == "triple":
            self.module.triple = tokens.string()
            return
        self.module.data_layout = tokens.string()
        try:
            data_layout(self.module.data_layout)
        except ValueError as error:
            raise tokens.error(str(error), tokens.index - 1) from None

    def _preamble(self, span: range) -> None:
        tokens = self.tokens
        first = tokens.take()
        tokens.expect("asm" if first == "module" else "=")
        if first.startswith("$"):
            tokens.expect("comdat")
            tokens.one_of(("any", "exactmatch", "largest", "nodeduplicate", "samesize"), "a kind of comdat")
        else:
            tokens.string()
        self.module.preamble.append(tokens.text_from(span.start))

    def _type(self, span: range) -> None:
        tokens = self.tokens
        self.terms.named_type(name_of(tokens.peek()))
        tokens.index += 3
        self.terms.type_body("")
        self.module.preamble.append(tokens.text_from(span.start))

    def _attribute_group(self, span: range) -> None:
        tokens = self.tokens
        tokens.take()
        if not has_sigil(tokens.peek(), "#") or not is_number(tokens.peek()[1:]):
            raise tokens.expected("a group's number, such as `#0`")
        name = tokens.take()
        tokens.expect("=")
        tokens.expect("{")
        members = self.attributes.groups.setdefault(name, [])
        members += self.attributes.attributes()
        if not tokens.accept("}"):
            raise tokens.expected("an attribute or `}`")
        self.module.numbered[name] = attribute_group(members)

    def _metadata(self, span: range) -> None:
        name = self.tokens.take()
        self.tokens.expect("=")
        node = self.metadata.definition()
        if is_number(name[1:]):
            self._define(self.metadata.nodes, name, node, span)
            self.module.numbered[name] = node.text
        else:
            self.module.named_metadata.append(f"{name} = {node.text}")

    def _variable(self, span: range) -> Global:
        value = self.headers.variable()
        self._define(self.terms.globals, value.name, value, span)
        return value

    def _finish_variable(self, value: Global, span: range) -> None:
        if isinstance(value, GlobalVariable):
            self.headers.finish_variable(value, span.stop)
            self._expect_end(span)
            value.text = self.tokens.text_from(span.start)
            self.module.variables[value.name] = value
        else:
            self._skip_rest(span)
            self.module.other_globals.append(self.tokens.text_from(span.start))

    def _function(self, span: range) -> Scope:
        scope = self.headers.function()
        function = scope.function
        self._define(self.terms.globals, function.name, function, span)
        # The printer declares the ops that are still in use, and LLVM needs no declaration of an intrinsic.
        if self.tokens.texts[span.start] == "define" or not op_named(function.name):
            self.module.add(function)
        return scope

    def _finish_function(self, scope: Scope, span: range) -> None:
        tokens = self.tokens
        body = tokens.index
        if tokens.texts[span.start] == "define":
            try:
                self._read_body(scope)
            except Unsupported as unsupported:
                tokens.index = body
                tokens.skip_group()
                self._pass_through(scope.function, str(unsupported), span)
        self._expect_end(span)

    def _read_body(self, scope: Scope) -> None:
        function = scope.function
        if function.name in self.address_taken:
            raise Unsupported("the address of a block")
        for type in (function.return_type, *(argument.type for argument in function.arguments)):
            self.terms.require_modelled(type)
        calls = CallReader(OperandReader(self.terms, scope), self.attributes, self.metadata, self.module)
        BodyReader(OpcodeReader(calls, data_layout(self.module.data_layout))).read()

    def _pass_through(self, function: Function, reason: str, span: range) -> None:
        tokens = self.tokens
        function.blocks.clear()
        function.verbatim = Verbatim(tokens.text_from(span.start), reason, tokens.location(span.start))
        for index in span:
            if has_sigil(token := tokens.texts[index], "@"):
                used = self.terms.globals.get(name_of(token))
                if isinstance(used, Function):
                    self.module.add(used)
                elif used is None and not token.startswith("@llvm."):
                    raise tokens.error(f"{token} is not defined", index)

    def _skip_rest(self, span: range) -> None:
        while self.tokens.index < span.stop:
            self.tokens.skip_group()

    def _check_metadata_is_defined(self) -> None:
        for index, token in enumerate(self.tokens.texts):
            if token[:1] == "!" and token[1:].isdigit() and token not in self.metadata.nodes:
                raise self.tokens.error(f"{token} is not defined", index)
