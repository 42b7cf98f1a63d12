"""The state of a vector loop while recipes emit it: what each step has become, and which lanes are on."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import reduce
from typing import NamedTuple

from lanewise.analysis.branch_weights import UNLIKELY_WEIGHTS
from lanewise.analysis.polynomial import Atom, Monomial, Polynomial
from lanewise.analysis.regions import Step
from lanewise.ir import ops
from lanewise.ir.builder import Builder, i64
from lanewise.ir.instructions import Block, Instr
from lanewise.ir.ops import Op
from lanewise.ir.types import I1, I8, I64, PointerType, Type, integer, vector
from lanewise.ir.values import FALSE, TRUE, Constant, Value, const_aggregate, const_int, lane_of, poison, zero
from lanewise.targets.target import Target
from lanewise.vectorizer.accesses import pointer_of
from lanewise.vectorizer.invariants import Invariants, emit, resized
from lanewise.vectorizer.nest import Nest
from lanewise.vectorizer.shapes import Computed

Parts = list[Value]  # one vector for each interleaved part; at one lane, each is a scalar


class Width(NamedTuple):
    target: Target
    lanes: int
    parts: int
    is_masked: bool = False  # whether the last chunk may be partly empty

    @property
    def trips(self) -> int:
        return self.lanes * self.parts


class Lanes:
    def __init__(self, nest: Nest, width: Width, invariants: Invariants, setup: Block) -> None:
        self.nest = nest
        self.width = width
        self.count = width.lanes
        self.parts = range(width.parts)
        self.invariants = invariants
        self.setup = Builder(setup)  # runs once, ahead of this loop
        self.builder = Builder(setup)
        self.first_trip: Value = i64(0)
        self.counters: dict[Atom, Value] = {}  # of the first lane
        self.scalars: dict[Value, Value] = {}
        self.wide: dict[Value, Parts] = {}
        self.cursors: dict[Value, list[Value]] = {}  # a cursor's value in the first lane of each part
        self.carried: dict[object, list[Value]] = {}  # by recipe
        self.tail: Parts | None = None  # the lanes that are trips of the stretch; None for all
        self.mask: Parts | None = None  # of those, the ones that are in the loop at hand; never none of them
        self.exit = setup
        self.bail_blocks: list[Block] = []
        self.rescan: Value = FALSE  # whether this loop's work must be thrown away and done in order
        self._failing: list[Value] = []
        self._hoisted: dict[Value, Value] = {}
        self._made: dict[object, Value] = {}

    # Values

    def type(self, scalar: Type) -> Type:
        return scalar if self.count == 1 else vector(scalar, self.count)

    def scalar(self, value: Value) -> Value:
        if self.nest.shapes.is_invariant(value):
            return self.invariants.value(value)
        return self.evaluate(value.polynomial, I64) if isinstance(value, Computed) else self.scalars[value]

    def vectors(self, value: Value) -> Parts:
        if value in self.wide:
            return self.wide[value]
        if self.nest.shapes.is_invariant(value):
            return [self.splat_invariant(self.invariants.value(value))] * len(self.parts)
        return [self.splat(self.scalar(value))] * len(self.parts)

    def lane(self, value: Value, trip: int) -> Value:
        """The value on one of the chunk's trips."""
        if value not in self.wide:
            return self.scalar(value)
        part, lane = divmod(trip, self.count)
        return self.extract(self.wide[value][part], lane)

    def define_by_lane(self, step: Step, scalars: Sequence[Value]) -> None:
        self.wide[step] = [self.pack(scalars[part * self.count : (part + 1) * self.count]) for part in self.parts]

    def splat(self, scalar: Value) -> Value:
        if self.count == 1:
            return scalar
        if ("splat", scalar) not in self._made:
            self._made["splat", scalar] = self.builder.splat(scalar, self.count)
        return self._made["splat", scalar]

    def splat_invariant(self, scalar: Value) -> Value:
        if scalar not in self._hoisted:
            self._hoisted[scalar] = scalar if self.count == 1 else self.setup.splat(scalar, self.count)
        return self._hoisted[scalar]

    def extract(self, value: Value, lane: int) -> Value:
        if self.count == 1:
            return value
        return lane_of(value, lane) if isinstance(value, Constant) else self.builder.extract(value, lane)

    def pack(self, scalars: Sequence[Value]) -> Value:
        if self.count == 1:
            return scalars[0]
        packed: Value = poison(self.type(scalars[0].type))
        for lane, scalar in enumerate(scalars):
            packed = self.builder.insert(packed, scalar, lane)
        return packed

    def ramp(self, type: Type, part: int, step: int = 1) -> Constant:
        """Each lane's place in the chunk, times `step`."""
        numbers = tuple(const_int(type, (part * self.count + lane) * step) for lane in range(self.count))
        return numbers[0] if self.count == 1 else const_aggregate(self.type(type), numbers)

    def apply(self, op: Op, *operands: Value) -> Value:
        return emit(self.builder, op, operands[0].type, *operands)

    # Polynomials

    def evaluate(self, polynomial: Polynomial, type: Type, cursors: Mapping[Atom, Value] | None = None) -> Value:
        """In the first lane, modulo the size of `type`."""
        key = (polynomial, type, *(cursors or {}).values())
        if key not in self._made:
            counters = self.counters | dict(cursors or {})
            pointer = pointer_of(polynomial) if isinstance(type, PointerType) else None
            if pointer and pointer.value:
                offset = self._sum(polynomial - pointer.polynomial, I64, counters)
                self._made[key] = self.offset(self.scalar(pointer.value), offset)
            else:
                self._made[key] = self._sum(polynomial, type, counters)
        return self._made[key]

    def _sum(self, polynomial: Polynomial, type: Type, counters: Mapping[Atom, Value]) -> Value:
        """Each invariant factor is worked out ahead of the loop."""
        factors: dict[Monomial, dict[Monomial, int]] = {}
        for monomial, coefficient in polynomial.terms.items():
            moving = tuple(atom for atom in monomial if atom in self.nest.stretch.moving)
            factors.setdefault(moving, {})[tuple(atom for atom in monomial if atom not in moving)] = coefficient
        total: Value = const_int(type, 0)
        for moving, terms in factors.items():
            term = self.invariants.polynomial(Polynomial(terms), type)
            for atom in moving:
                value = counters[atom] if atom in counters or atom.value is None else self.scalar(atom.value)
                term = self.apply(ops.MUL, resized(self.builder, value, type), term)
            total = self.apply(ops.ADD, total, term)
        return total

    def address(self, place: Polynomial, trip: int = 0, cursors: Mapping[Atom, Value] | None = None) -> Value:
        """A strided address on one of the chunk's trips. Those that differ by a constant share the rest."""
        pointer, stride = pointer_of(place), self.nest.stretch.slope(place)
        assert pointer is not None and pointer.value is not None
        shift = place.terms.get((), 0)
        first = self.evaluate(place - shift, pointer.value.type, cursors)
        return self.offset(first, self.evaluate(stride * trip + shift, I64))

    def offset(self, pointer: Value, bytes: Value) -> Value:
        return pointer if bytes is i64(0) else self.builder.gep(I8, pointer, bytes)

    # Masks

    def both(self, first: Parts | None, second: Parts | None) -> Parts | None:
        if first is None or second is None:
            return first or second
        return [self.select(one, other, zero(one.type)) for one, other in zip(first, second, strict=True)]

    def select(self, condition: Value, if_true: Value, if_false: Value) -> Value:
        return emit(self.builder, ops.SELECT, if_true.type, condition, if_true, if_false)

    def active(self, guard: Value) -> Parts | None:
        """The lanes in which a step with this guard takes effect; None for all."""
        return self.both(self.mask, None if guard is TRUE else self.vectors(guard))

    def any(self, masks: Sequence[Value]) -> Value:
        union = reduce(lambda one, other: self.apply(ops.OR, one, other), (self.frozen(mask) for mask in masks))
        return self.builder.emit(ops.REDUCE_OR, I1, (union,)) if union.type.lanes else union

    def frozen(self, value: Value) -> Value:
        return value if isinstance(value, Constant) else self.builder.apply(ops.FREEZE, value)

    def population(self, mask: Value, type: Type) -> Value:
        """How many lanes are on."""
        bits = self.builder.cast(ops.BITCAST, mask, integer(self.count)) if self.count > 1 else mask
        word = self.builder.resize(bits, integer(max(32, self.count)), False)
        return resized(self.builder, self.builder.apply(ops.CTPOP, word), type)

    # Control

    def fail_in(self, masks: Sequence[Value]) -> None:
        """Notes lanes that fail a test. Tests that follow one another share a branch."""
        self._failing += masks

    def bail_if_failed(self) -> None:
        """Leaves the whole chunk to the original loop if any lane has failed a test."""
        if self._failing:
            scalars = [mask for mask in self._failing if not mask.type.lanes]
            vectors = [mask for mask in self._failing if mask.type.lanes]
            self._failing = []
            passed = self.builder.new_block("vector.tested")
            self.bail_blocks.append(self.builder.block)
            failed = self.any(scalars + ([self.any(vectors)] if vectors else []))
            self.builder.branch(failed, self.exit, passed, UNLIKELY_WEIGHTS)
            self.builder.move_to(passed)

    @contextmanager
    def scope(self) -> Iterator[None]:
        """For code that may be skipped, so that what it computes can't be shared with what follows."""
        self.bail_if_failed()
        made = self._made.copy()
        yield
        self._made = made

    @contextmanager
    def only_if(self, condition: Value, chance: float = 0.5, otherwise: Sequence[Value] = ()) -> Iterator[list[Value]]:
        """Branches round some code. Values put in the list come out merged with `otherwise`, or else with zero."""
        results: list[Value] = []
        with self.scope():
            before, taken = self.builder.block, self.builder.new_block("vector.if")
            self.builder.move_to(taken)
            yield results
            self.bail_if_failed()
        last, after = self.builder.block, self.builder.new_block("vector.endif")
        Builder(before).branch(condition, taken, after, weights_for(chance))
        self.builder.jump(after)
        self.builder.move_to(after)
        pairs = zip(results, otherwise or [zero(value.type) for value in results], strict=True)
        results[:] = [self.builder.phi(value.type, (value, last), (other, before)) for value, other in pairs]

    def phis(self, values: Sequence[Value], source: Block) -> list[Instr]:
        return [self.builder.phi(value.type, (value, source)) for value in values]


def weights_for(chance: float) -> tuple[int, int]:
    taken = min(max(round(chance * 2048), 1), 2047)
    return taken, 2048 - taken
