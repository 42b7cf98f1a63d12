"""Emits what is worked out once for each stretch, and the arithmetic of polynomials."""

from __future__ import annotations

from collections.abc import Callable, Container, Mapping, Sequence

from lanewise.analysis.polynomial import Atom, Derived, Polynomial
from lanewise.analysis.regions import Step
from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.flags import POISONING
from lanewise.ir.ops import Op
from lanewise.ir.types import I1, I64, PointerType, Type, integer
from lanewise.ir.values import Value, const_int
from lanewise.numeric.bits import limits, signed_width
from lanewise.vectorizer.folding import simplified
from lanewise.vectorizer.shapes import Computed


def emit(builder: Builder, op: Op, type: Type, *operands: Value, attr: object = None) -> Value:
    return simplified(op, type, operands, attr) or builder.emit(op, type, operands, attr)


def emit_like(builder: Builder, step: Step, type: Type, operands: Sequence[Value]) -> Value:
    """The step's op on other operands. It may run where the source's doesn't, so it promises nothing."""
    builder.loc = step.source.loc
    if step.op is ops.CALL:
        return builder.emit(step.op, type, operands, step.attr, step.flags & ~POISONING)
    return simplified(step.op, type, operands, step.attr) or builder.emit(
        step.op, type, operands, step.attr, step.flags & ~POISONING
    )


def resized(builder: Builder, value: Value, type: Type) -> Value:
    if isinstance(value.type, PointerType):
        value = builder.cast(ops.PTRTOINT, value, I64)
    if value.type is type:
        return value
    return emit(builder, ops.SEXT if type.bits > value.type.bits else ops.TRUNC, type, value)


def sum_of_products(builder: Builder, polynomial: Polynomial, type: Type, value_of: Callable[[Atom], Value]) -> Value:
    """A polynomial's value, modulo the size of `type`."""
    total: Value = const_int(type, 0)
    # With the constant last, addresses that differ only in it share the rest.
    for monomial, coefficient in sorted(polynomial.terms.items(), key=lambda term: (not term[0], term[1] < 0)):
        product: Value = const_int(type, abs(coefficient) if monomial else coefficient)
        for atom in monomial:
            product = emit(builder, ops.MUL, type, resized(builder, value_of(atom), type), product)
        if product is not const_int(type, 0):
            total = emit(builder, ops.SUB if monomial and coefficient < 0 else ops.ADD, type, total, product)
    return total


def exact_type(*polynomials: Polynomial) -> Type:
    """The narrowest run of machine words that holds any value of these."""
    bits = max(signed_width(*polynomial.interval()) for polynomial in polynomials)
    return integer(-(-bits // 64) * 64)


class Invariants:
    """Appends to the block that starts a stretch, on demand and once each."""

    def __init__(self, builder: Builder, starts: Mapping[Step, Value], doubtful: Container[Atom]) -> None:
        self.builder = builder
        self._doubtful = doubtful
        self.atoms: dict[Atom, Value] = {}
        self._values: dict[Step, Value] = dict(starts)  # here, a phi of the outermost loop is its start value
        self._polynomials: dict[tuple[Polynomial, Type], Value] = {}

    def value(self, value: Value) -> Value:
        if not isinstance(value, Step):
            return self.polynomial(value.polynomial, I64) if isinstance(value, Computed) else value
        pending = [value]
        while pending:
            step = pending.pop()
            if step in self._values:
                continue
            missing = [each for each in step.operands if isinstance(each, Step) and each not in self._values]
            if missing:
                pending += [step, *missing]
            else:
                self._values[step] = emit_like(self.builder, step, step.type, list(map(self.value, step.operands)))
        return self._values[value]

    def polynomial(self, polynomial: Polynomial, type: Type) -> Value:
        if (polynomial, type) not in self._polynomials:
            self._polynomials[polynomial, type] = sum_of_products(self.builder, polynomial, type, self.atom)
        return self._polynomials[polynomial, type]

    def is_not_negative(self, polynomial: Polynomial) -> Value:
        type = exact_type(polynomial)
        return emit(self.builder, ops.ICMP, I1, self.polynomial(polynomial, type), const_int(type, 0), attr="sge")

    def atom(self, atom: Atom) -> Value:
        if atom not in self.atoms:
            assert atom.value is not None or isinstance(atom, Derived)
            value = self.value(atom.value) if atom.value else self._derive(atom)
            self.atoms[atom] = self._confined(value, atom) if atom in self._doubtful else value
        return self.atoms[atom]

    def _confined(self, value: Value, atom: Atom) -> Value:
        """No trip uses a value that is poison, but the stretch's end and its unmasked loads do."""
        type = value.type
        value = emit(self.builder, ops.FREEZE, type, value)
        for op, bound, limit in zip((ops.SMAX, ops.SMIN), (atom.low, atom.high), limits(type.bits, True), strict=True):
            if bound != limit:
                value = emit(self.builder, op, type, value, const_int(type, bound))
        return value

    def _derive(self, atom: Atom) -> Value:
        assert isinstance(atom, Derived)
        if atom.how == "if_negative":
            type = exact_type(atom.second)
            choices = (const_int(type, 0), self.polynomial(atom.second, type))
            return emit(self.builder, ops.SELECT, type, self.is_not_negative(atom.first), *choices)
        type = exact_type(atom.first, atom.second)
        first, second = self.polynomial(atom.first, type), self.polynomial(atom.second, type)
        if atom.how == "least":
            return emit(self.builder, ops.SMIN, type, first, second)
        divisor = atom.second.constant or 0
        if divisor & (divisor - 1) == 0:
            return emit(self.builder, ops.ASHR, type, first, const_int(type, divisor.bit_length() - 1))
        # Below zero, flipping the bits before and after an unsigned division rounds down.
        sign = emit(self.builder, ops.ASHR, type, first, const_int(type, type.bits - 1))
        size = emit(self.builder, ops.UDIV, type, emit(self.builder, ops.XOR, type, first, sign), second)
        return emit(self.builder, ops.XOR, type, size, sign)
