"""Reads the operands and flags of instructions."""

from __future__ import annotations

from lanewise.ir import flags, ops
from lanewise.ir.builder import address_type
from lanewise.ir.instructions import Block, Instr
from lanewise.ir.reading.scope import Scope
from lanewise.ir.reading.terms import EXPRESSIONS, TermReader
from lanewise.ir.reading.tokens import has_sigil
from lanewise.ir.types import VOID, Type
from lanewise.ir.values import Value


class OperandReader:
    def __init__(self, terms: TermReader, scope: Scope) -> None:
        self.tokens = terms.tokens
        self.terms = terms
        self.scope = scope
        # Constant expressions become instructions, so that passes see through them. These await their places.
        self.expressions: list[Instr] = []

    def value(self, type: Type) -> Value:
        token = self.tokens.peek()
        if has_sigil(token, "%") and type is not VOID:
            return self.scope.use_value(type)
        return self._expression(type) if token in EXPRESSIONS else self.terms.constant(type)

    def typed(self) -> Value:
        return self.value(self.terms.modelled_type())

    def several(self, count: int) -> list[Value]:
        operands = [self.typed()]
        while len(operands) < count:
            self.tokens.expect(",")
            operands.append(self.typed())
        return operands

    def block(self) -> Block:
        if not has_sigil(self.tokens.peek(), "%"):
            raise self.tokens.expected("a block's name")
        return self.scope.use_block()

    def label(self) -> Block:
        self.tokens.expect("label")
        return self.block()

    def flags(self) -> int:
        bits = 0
        while self.tokens.peek() in flags.WORDS:
            bits |= flags.WORDS[self.tokens.take()]
        return bits

    def accept_comma(self) -> bool:
        """Takes a comma, unless it starts the instruction's metadata."""
        return not self.tokens.peek(1).startswith("!") and self.tokens.accept(",")

    def cast(self, op: ops.Op) -> Instr:
        value = self.typed()
        self.tokens.expect("to")
        return Instr(op, self.terms.modelled_type(), [value])

    def address(self) -> Instr:
        element = self.terms.modelled_type()
        self.tokens.expect(",")
        operands = [self.typed()]
        while self.accept_comma():
            operands.append(self.typed())
        return Instr(ops.GEP, address_type(operands), operands, element)

    def _expression(self, type: Type) -> Value:
        tokens = self.tokens
        first = tokens.index
        op = ops.OPS[tokens.take()]
        bits = self.flags()
        if tokens.accept("inrange"):  # a promise that we do without
            tokens.skip_group()
        tokens.expect("(")
        if op is ops.GEP:
            instr = self.address()
        elif op.is_cast:
            instr = self.cast(op)
        else:
            instr = Instr(op, type, self.several(2))
        tokens.expect(")")
        if instr.type is not type:
            raise tokens.error(f"this expression has type {instr.type}, but is used as {type}", first)
        instr.flags = bits
        instr.loc = tokens.location(first, self.scope.function.name)
        self.expressions.append(instr)
        return instr
