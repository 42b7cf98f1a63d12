"""Integers and addresses as polynomials in the trip number, the counters of nested loops, and unknowns."""

from __future__ import annotations

from typing import NamedTuple

from lanewise.analysis.polynomial import Atom, Polynomial, constant, if_negative
from lanewise.analysis.regions import Step
from lanewise.ir import ops
from lanewise.ir.flags import DISJOINT, NNEG, NSW
from lanewise.ir.instructions import Instr
from lanewise.ir.types import ArrayType, IntType, PointerType, StructType, Type
from lanewise.ir.values import ConstInt, Value
from lanewise.numeric.bits import limits
from lanewise.vectorizer.nest import Nest
from lanewise.vectorizer.shapes import INVARIANT, Computed
from lanewise.vectorizer.stretch import MOST_TRIPS

_DEEPEST = 40
_SHORTEST_PERIOD = 256  # a remainder by less than this starts again too often to be worth following
_ARITHMETIC = (ops.ADD, ops.SUB, ops.MUL, ops.SHL, *ops.UNCHECKED)


class Form(NamedTuple):
    """`value` is a step's signed value wherever it runs, if none of the other polynomials is negative."""

    value: Polynomial
    assumes: tuple[Polynomial, ...] = ()
    fits: tuple[Polynomial, ...] = ()  # without these, `value` is still right modulo 2^64, as an address needs

    @property
    def conditions(self) -> tuple[Polynomial, ...]:
        return self.assumes + self.fits


def within(value: Polynomial, low: Polynomial | int, high: Polynomial | int) -> tuple[Polynomial, ...]:
    """What must not be negative for `value` to lie from `low` to `high`, less what never is."""
    return tuple(gap for gap in (value - low, -value + high) if not gap.never_negative)


def has_form(type: Type) -> bool:
    return isinstance(type, PointerType) or (isinstance(type, IntType) and 1 < type.bits <= 64)


class Forms:
    def __init__(self, nest: Nest) -> None:
        self.nest = nest
        self.stretch = nest.stretch
        self.known: dict[Value, Form] = {}
        self.counters: dict[Atom, None] = {self.stretch.trip: None}

    def of(self, value: Value, depth: int = 0) -> Form:
        if value not in self.known:
            found = self._derive(value, depth + 1) if depth < _DEEPEST else None
            self.known[value] = found or Form(self.unknown(value).polynomial)
        return self.known[value]

    def unknown(self, value: Value) -> Atom:
        low, high = (0, MOST_TRIPS) if isinstance(value.type, PointerType) else limits(value.type.bits, True)
        shape = self.nest.shapes.of(value)
        # Only a lane that runs a step is known to be in that step's range; what is worked out ahead may not be.
        if isinstance(value.type, IntType) and not (isinstance(value, Step) and shape == INVARIANT):
            low, high = self.nest.interval(value)
        atom = Atom(low, high, value)
        if shape != INVARIANT:
            self.stretch.moving[atom] = None
        elif isinstance(value.type, IntType) and self.nest.may_have_wrapped(value):
            self.stretch.doubtful.add(atom)
        return atom

    def new_counter(self, low: int, high: int, value: Value | None = None) -> Atom:
        atom = Atom(low, high, value)
        self.counters[atom] = self.stretch.moving[atom] = None
        return atom

    def counts(self, polynomial: Polynomial) -> bool:
        return any(atom in self.counters for atom in polynomial.atoms())

    def is_strided(self, polynomial: Polynomial) -> bool:
        """Whether it goes up from lane to lane by an amount, perhaps zero, that is the same for all."""
        atoms = (atom for part in polynomial.split(self.stretch.trip) for atom in part.atoms())
        return not any(
            atom is self.stretch.trip or (atom.value and self.nest.shapes.varies(atom.value)) for atom in atoms
        )

    def wrapping(self, value: Polynomial, type: Type, *parts: Form) -> Form:
        """The form of arithmetic that is done in `type`, and may wrap."""
        form, fit = _joined(value, parts), within(value, *limits(type.bits, True))
        return form._replace(fits=form.fits + fit) if type.bits == 64 else form._replace(assumes=form.assumes + fit)

    def offset(self, gep: Step | Instr, depth: int = 0) -> Form | None:
        """How many bytes a `getelementptr` adds to its base."""
        layout, type = self.nest.facts.layout, gep.attr
        if not all(has_form(index.type) for index in gep.operands[1:]):
            return None
        parts = [self.of(index, depth) for index in gep.operands[1:]]
        total = constant(0)
        for position, part in enumerate(parts):
            if position and isinstance(type, StructType):
                field = part.value.constant or 0
                total += layout.field_offset(type, field)
                type = type.fields[field]
                continue
            if position:
                type = type.element if isinstance(type, ArrayType) else type.scalar
            total += part.value * layout.size(type)
        return _joined(total, parts)

    def _derive(self, value: Value, depth: int) -> Form | None:
        if isinstance(value, ConstInt):
            return Form(constant(value.signed))
        if isinstance(value, Computed):
            # Only in the first lane is this the polynomial.
            return Form(value.polynomial) if not self.stretch.slope(value.polynomial) else None
        if isinstance(value, Step | Instr) and value.op in (ops.GEP, ops.ELEMENT) and has_form(value.type):
            return self._address(value, depth)
        if isinstance(value, Instr):
            return self._from_outside(value, depth)
        if not isinstance(value, Step) or not has_form(value.type):
            return None
        form = self._of_step(value, depth)
        if form is None or not form.conditions:
            return form
        # An assumption is worth making only of something that counts, and so can be tested ahead of the loop.
        return form if self.counts(form.value) and self.is_strided(form.value) else None

    def _from_outside(self, instr: Instr, depth: int) -> Form | None:
        """Looks through a sum, so that `n - 1` and `n` are seen to be related."""
        op = ops.UNCHECKED.get(instr.op, instr.op)
        if op not in (ops.ADD, ops.SUB) or not (instr.flags & NSW or instr.op.checks) or not has_form(instr.type):
            return None
        left, right = (self.of(operand, depth).value for operand in instr.operands)
        total = left + right if op is ops.ADD else left - right
        return None if within(total, *limits(instr.type.bits, True)) else Form(total)

    def _address(self, address: Step | Instr, depth: int) -> Form | None:
        if address.op is ops.GEP:
            base, offset = self.of(address.operands[0], depth), self.offset(address, depth)
            return offset and _joined(base.value + offset.value, (base, offset))
        base, *parts = (self.of(operand, depth) for at, operand in enumerate(address.operands) if at % 3 != 2)
        terms = (index.value * stride.value for index, stride in zip(parts[::2], parts[1::2], strict=True))
        return _joined(sum(terms, base.value), (base, *parts))

    def _of_step(self, step: Step, depth: int) -> Form | None:
        op = step.op
        if not step.operands or not all(has_form(operand.type) for operand in step.operands):
            return None
        if op in _ARITHMETIC or (op is ops.OR and step.flags & DISJOINT) or op is ops.XOR:
            return self._arithmetic(step, *(self.of(operand, depth) for operand in step.operands))
        if op in (ops.SEXT, ops.ZEXT, ops.TRUNC, ops.FREEZE):
            return self._resized(step, self.of(step.operands[0], depth))
        if op in (ops.SMIN, ops.SMAX, ops.UREM, ops.SREM, ops.FLOOR_MOD):
            return self._interior(step, *(self.of(operand, depth) for operand in step.operands))
        return None

    def _arithmetic(self, step: Step, left: Form, right: Form) -> Form | None:
        op, amount = ops.UNCHECKED.get(step.op, step.op), right.value.constant
        if op is ops.XOR:
            return left._replace(value=-left.value - 1) if amount == -1 else None
        if op is ops.SHL:
            if amount is None or not 0 <= amount < step.type.bits - 1:
                return None
            value = left.value * (1 << amount)
        elif op is ops.MUL:
            # A product of two unknowns is better taken as one, which is known to fit its type.
            if None is amount is left.value.constant and self.counts(left.value) == self.counts(right.value):
                return None
            value = left.value * right.value
        else:
            value = left.value - right.value if op is ops.SUB else left.value + right.value
        if step.flags & NSW or step.op.checks or op is ops.OR:
            return _joined(value, (left, right))
        return self.wrapping(value, step.type, left, right)

    def _resized(self, step: Step, form: Form) -> Form | None:
        if step.op is ops.TRUNC and not step.flags & NSW:
            narrowed = self.wrapping(form.value, step.type, form)
            return narrowed if step.type.bits >= 32 or narrowed == form else None
        if step.op is ops.ZEXT and not step.flags & NNEG and not form.value.never_negative:
            return form._replace(assumes=(*form.assumes, form.value))
        return form

    def _interior(self, step: Step, left: Form, right: Form) -> Form | None:
        """An index that is clamped or wrapped at an array's borders is plain in between; the borders stay scalar."""
        stretch = self.stretch
        if step.op.commutative and stretch.is_invariant(left.value):
            left, right = right, left
        if not stretch.slope(left.value) or not stretch.is_invariant(right.value):
            return None
        index, bound = left.value, right.value
        if step.op.commutative:
            inside: tuple[Polynomial, ...] = (bound - index if step.op is ops.SMIN else index - bound,)
        else:
            start = stretch.at_first(index).without(stretch.moving.__contains__)
            if bound.interval()[1] < _SHORTEST_PERIOD:
                return None
            index += if_negative(start - bound, bound) - bound
            if step.op is ops.FLOOR_MOD:
                index += if_negative(start, bound)
            inside = within(index, 0, bound - 1)
        form = _joined(index, (left, right))
        return form._replace(assumes=form.assumes + inside)


def _joined(value: Polynomial, parts: tuple[Form, ...] | list[Form]) -> Form:
    assumes = dict.fromkeys(condition for part in parts for condition in part.assumes)
    fits = dict.fromkeys(condition for part in parts for condition in part.fits)
    return Form(value, tuple(assumes), tuple(fits))
