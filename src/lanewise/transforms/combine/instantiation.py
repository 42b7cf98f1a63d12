"""Gives types to the right side of a rule and builds it: as IR for the combiner, as a formula for the prover."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Generic, Protocol, TypeVar

from lanewise.ir import ops
from lanewise.ir.ops import Op
from lanewise.ir.types import I1, I32, Type
from lanewise.transforms.combine.terms import Application, Literal, Term, Variable


class Typed(Protocol):
    type: Type


V = TypeVar("V", bound=Typed)


class Instantiation(Generic[V]):
    """The terms of one rule, under one match. `bindings` has the matched root as `result`."""

    def __init__(self, bindings: dict[str, V], root_flags: int) -> None:
        self.bindings = bindings
        self.root_flags = root_flags
        self.root_type = bindings["result"].type

    def literal(self, text: str, type: Type) -> V:
        raise NotImplementedError

    def apply(self, op: Op, type: Type, operands: Sequence[V], flags: int, predicate: str | None) -> V:
        raise NotImplementedError

    def build(self, term: Term, expected: Type | None = None) -> V:
        """A term that doesn't settle its own type takes the `expected` one."""
        if isinstance(term, Variable):
            return self.bindings[term.name]
        type = self.type_of(term) or expected
        assert type, f"a rule leaves the type of {term.name} open"
        if isinstance(term, Literal):
            return self.literal(term.name, type)
        assert isinstance(term, Application)
        if term.name == "width":
            return self.literal(str(self.bindings[term.arguments[0].name].type.bits), type)
        assert term.op, f"a rule names {term.name}, which is not an op"
        operands = [
            self.build(argument, self._operand_type(term, i, type)) for i, argument in enumerate(term.arguments)
        ]
        flags = term.flags | (self.root_flags if term.inherits_flags else 0)
        value = self.apply(term.op, type, operands, flags, term.predicate)
        if term.label:
            self.bindings[term.label] = value
        return value

    def types_agree(self, guard: Application) -> bool | None:
        """The answer to a guard that is about types alone; None for any other."""
        if guard.name not in ("same", "narrower"):
            return None
        first, second = (self.bindings[argument.name].type for argument in guard.arguments)
        return first is second if guard.name == "same" else first.bits < second.bits

    def type_of(self, term: Term) -> Type | None:
        if isinstance(term, Variable):
            bound = self.bindings.get(term.name)
            return bound.type if bound else None
        if term.annotation:
            return self.bindings[term.annotation].type
        if not isinstance(term, Application) or term.op is None or term.op.is_cast:
            return None
        if term.predicate:
            return self.root_type.with_scalar(I1)
        first = 1 if term.op is ops.SELECT else 0
        return self._first_type(term.arguments[first : ops.IMMEDIATE_OPERAND.get(term.op)])

    def _first_type(self, terms: Sequence[Term]) -> Type | None:
        return next(filter(None, map(self.type_of, terms)), None)

    def _operand_type(self, term: Application, index: int, result: Type) -> Type | None:
        assert term.op
        if term.predicate or term.op.is_cast:
            return self._first_type(term.arguments)
        if ops.IMMEDIATE_OPERAND.get(term.op) == index:
            return I1 if index == 1 else I32
        return result.with_scalar(I1) if term.op is ops.SELECT and index == 0 else result
