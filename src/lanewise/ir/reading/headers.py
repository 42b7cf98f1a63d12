"""Reads what defines a global: a variable, an alias, or a function's header."""

from __future__ import annotations

import re
from collections.abc import Sequence

from lanewise.ir.instructions import Function
from lanewise.ir.intrinsics import is_pure_intrinsic
from lanewise.ir.reading.attributes import AttributeReader, key_and_value, read_alignment
from lanewise.ir.reading.metadata import MetadataReader
from lanewise.ir.reading.scope import Scope
from lanewise.ir.reading.tokens import Unsupported, has_sigil, name_of
from lanewise.ir.types import VOID, pointer
from lanewise.ir.values import Argument, Global, GlobalVariable
from lanewise.numeric.bits import to_signed

# Under these linkages, the linker may choose a definition that differs from the one that we see.
_REPLACEABLE = ("weak", "linkonce", "common", "appending", "extern_weak")
_LINKAGES = ("external", "private", "internal", "available_externally", "linkonce_odr", "weak_odr", *_REPLACEABLE)
_QUALIFIERS = ("dso_local", "dso_preemptable", "default", "hidden", "protected", "dllimport", "dllexport")
_UNNAMED = ("unnamed_addr", "local_unnamed_addr")
_SANITIZER_WORDS = ("no_sanitize_address", "no_sanitize_hwaddress", "sanitize_address_dyninit", "sanitize_memtag")


class HeaderReader:
    def __init__(self, attributes: AttributeReader, metadata: MetadataReader) -> None:
        self.tokens = metadata.tokens
        self.terms = metadata.terms
        self.attributes = attributes
        self.metadata = metadata

    def variable(self) -> Global:
        """Reads up to the initializer, which may name globals that haven't been read yet."""
        tokens = self.tokens
        name = name_of(tokens.take())
        tokens.expect("=")
        linkage = tokens.take() if tokens.peek() in _LINKAGES else ""
        while tokens.peek() in (*_QUALIFIERS, *_UNNAMED, "thread_local"):
            if tokens.take() == "thread_local" and tokens.peek() == "(":
                tokens.skip_group()
        type = pointer(self.terms.address_space())
        is_trusted = not tokens.accept("externally_initialized") and linkage not in _REPLACEABLE
        kind = tokens.one_of(("global", "constant", "alias", "ifunc"), "`global` or `constant`")
        content = self.terms.type()
        if kind in ("alias", "ifunc") or linkage == "extern_weak":
            value = Global(name)
        else:
            value = GlobalVariable(name, content, None, kind == "constant" and is_trusted)
            value.linkage = linkage  # "" is external too, but has an initializer
        value.type = type
        return value

    def finish_variable(self, variable: GlobalVariable, stop: int) -> None:
        tokens = self.tokens
        first = tokens.index
        if variable.linkage != "external":
            try:
                self.terms.require_modelled(variable.content_type)
                variable.initializer = self.terms.constant(variable.content_type)
            except Unsupported:  # to passes, its contents are unknown
                tokens.index = first
                while tokens.peek() != "," and tokens.index < stop:
                    tokens.skip_group()
        variable.linkage = variable.linkage or "external"
        while tokens.accept(","):
            if self.metadata.is_at_attachment():
                self.metadata.attachment()
            elif tokens.accept("align"):
                variable.alignment = read_alignment(tokens)
            elif not self._placement_clause():
                tokens.one_of(_SANITIZER_WORDS, "a property of the variable")
        self.attributes.function_attributes()

    def function(self) -> Scope:
        """Reads up to the body. The scope has the function, and its arguments' names."""
        tokens = self.tokens
        is_definition = tokens.take() == "define"
        metadata = {} if is_definition else self._attachments()
        linkage = tokens.take() if tokens.peek() in _LINKAGES else "external"
        first = tokens.index
        while tokens.peek() in _QUALIFIERS:
            tokens.take()
        self.attributes.calling_convention()
        self.attributes.attributes()
        qualifiers = tokens.text_from(first)
        result = self.terms.type()
        if not has_sigil(tokens.peek(), "@"):
            raise tokens.expected("the function's name")
        function = Function(name_of(tokens.take()), result, [])
        function.linkage, function.qualifiers = linkage, qualifiers
        scope = Scope(tokens, function)
        tokens.expect("(")
        tokens.list_until(")", lambda: self._parameter(scope))
        self._function_suffix(function)
        function.metadata = self._attachments() if is_definition else metadata
        return scope

    def _parameter(self, scope: Scope) -> None:
        tokens, function = self.tokens, scope.function
        first = tokens.index
        if function.is_variadic:
            raise tokens.error("nothing may follow `...`")
        if tokens.accept("..."):
            function.is_variadic = True
            return
        argument = Argument(self.terms.type())
        if argument.type is VOID:
            raise tokens.error("a parameter can't be void", first)
        _set_attributes(argument, self.attributes.attributes())
        index = tokens.index
        scope.define_value(argument, tokens.take() if has_sigil(tokens.peek(), "%") else "", index)
        function.arguments.append(argument)

    def _function_suffix(self, function: Function) -> None:
        tokens = self.tokens
        first = tokens.index
        if tokens.peek() in _UNNAMED:
            tokens.take()
        function.type = pointer(self.terms.address_space())
        function.placement = tokens.text_from(first)
        attributes = self.attributes.function_attributes()
        first = tokens.index
        while self._placement_clause():
            pass
        # A function's alignment looks like an attribute, but isn't one.
        alignment = [word for word in attributes if word.startswith("align ")]
        function.trailer = " ".join(filter(None, [*alignment, tokens.text_from(first)]))
        function.attributes = dict(key_and_value(word) for word in attributes if word not in alignment)
        _set_effects(function)

    def _placement_clause(self) -> bool:
        """Skips one of the clauses that tell the linker and the run time about a global."""
        tokens = self.tokens
        if tokens.peek() in ("section", "partition", "gc", "code_model"):
            tokens.take()
            tokens.string()
        elif tokens.accept("comdat"):
            if tokens.peek() == "(":
                tokens.skip_group()
        elif tokens.accept("align"):
            read_alignment(tokens)
        elif tokens.peek() in ("personality", "prefix", "prologue"):
            tokens.take()
            self.terms.type()
            while tokens.peek().isidentifier() and (tokens.peek(1) == "(" or tokens.peek() == "getelementptr"):
                tokens.take()
            tokens.skip_group()
        else:
            return False
        return True

    def _attachments(self) -> dict[str, str]:
        attachments: dict[str, str] = {}
        while self.metadata.is_at_attachment():
            kind, node = self.metadata.attachment()
            # A kind may come more than once, as `!type` does.
            earlier = f"{attachments[kind]} !{kind} " if kind in attachments else ""
            attachments[kind] = earlier + self.metadata.text(kind, node)
        return attachments


def _set_attributes(argument: Argument, attributes: Sequence[str]) -> None:
    bits = argument.type.bits
    others = []
    for attribute in attributes:
        match = re.fullmatch(rf"range\(i{bits} (-?[0-9]{{1,40}}), (-?[0-9]{{1,40}})\)", attribute) if bits else None
        if attribute == "noalias":
            argument.noalias = True
        elif match and (low := to_signed(int(match[1]), bits)) <= (high := to_signed(int(match[2]) - 1, bits)):
            argument.range = (low, high)
        else:
            others.append(attribute)
    argument.attributes = tuple(others)


def _set_effects(function: Function) -> None:
    """A call that may unwind or never return counts as writing, so that it stays where it is."""
    attributes = function.attributes
    memory = next((key for key in attributes if key.startswith("memory(")), "readwrite")
    if is_pure_intrinsic(function.name):
        function.reads = function.writes = False
    elif "nounwind" in attributes and "willreturn" in attributes and "convergent" not in attributes:
        function.writes = "write" in memory and "readnone" not in attributes and "readonly" not in attributes
        function.reads = function.writes or ("read" in memory and "readnone" not in attributes)
