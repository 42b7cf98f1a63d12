"""One walk over a function that writes down what each definition, branch and check says about its integers."""

from __future__ import annotations

from collections.abc import Mapping
from functools import reduce

from lanewise.analysis.implications import edge_condition, entry_condition, parts_of
from lanewise.analysis.inductions import induction_of
from lanewise.analysis.inequalities import Choice, Inequalities, Scope
from lanewise.analysis.intervals import Interval, contains, full, has_rule, join, meet, result_interval
from lanewise.analysis.linear import Linear
from lanewise.analysis.loops import Loop, Loops
from lanewise.analysis.products import corner_bounds
from lanewise.ir import ops
from lanewise.ir.dominators import Dominators
from lanewise.ir.flags import DISJOINT
from lanewise.ir.instructions import Block, Function, Instr
from lanewise.ir.predicates import inverted_integer, swapped
from lanewise.ir.types import IntType
from lanewise.ir.values import Constant, ConstInt, Value
from lanewise.numeric.bits import is_power_of_two

_POINTS_PER_BLOCK = 1 << 32
_MOST_TERMS = 6
_MOST_CASES = 6

# A bound on a loop's phi by the other values of the loop: this sum of multiples of them is at least zero.
Relation = tuple[tuple[Value, int], ...]
# What holds of a loop's phi on every trip.
Invariant = tuple[Interval, tuple[Relation, ...]]


def is_integer(value: Value) -> bool:
    return value.type.__class__ is IntType


class Survey(Inequalities):
    """The facts about a function, given `invariants` for the phis of its loops, which one walk can't find."""

    __slots__ = ("_dominators", "_edges", "_points", "_products", "exact")

    def __init__(
        self, function: Function, dominators: Dominators, loops: Loops, invariants: Mapping[Instr, Invariant]
    ) -> None:
        super().__init__()
        self._dominators = dominators
        self._points: dict[Instr, int] = {}
        self._edges: dict[tuple[Block, Block], int] = {}
        self._products: dict[Value, tuple[Linear, Linear]] = {}
        self.exact: set[Instr] = set()  # the arithmetic that never wraps
        for argument in filter(is_integer, function.arguments):
            self.form(argument)
            self.intervals[argument] = argument.range or full(argument.type.bits)
        carried = []
        for block in dominators.preorder():
            loop = loops.innermost.get(block)
            if loop and loop.header is block:
                carried.append((loop, len(self.ranks)))
                self._define_carried(loop, invariants)
            else:
                for phi in filter(is_integer, block.phis):
                    self._define_join(phi)
            self._walk(block)
        for loop, first_variant in carried:
            if len(loop.header.predecessors) == 2:
                for phi in filter(is_integer, loop.header.phis):
                    sources = sorted(phi.targets, key=loop.blocks.__contains__)
                    cases = [(phi.incoming(source), self.edge(source, loop.header)) for source in sources]
                    self.choices[phi] = Choice(cases, first_variant=first_variant)

    def point(self, place: Block | Instr) -> int:
        """The point at the start of a block, or just ahead of an instruction. In unreachable code nothing is known."""
        if isinstance(place, Instr):
            if place in self._points:
                return self._points[place]
            place = place.block
        span = self._dominators.span.get(place)
        return span[0] * _POINTS_PER_BLOCK if span else -1

    def edge(self, source: Block, target: Block) -> int:
        """The point on an edge into a block that has phis."""
        return self._edges.get((source, target), -1)

    def incoming(self, phi: Instr) -> list[tuple[Value, int]]:
        """A phi's values, each with the point on its edge."""
        return [(value, self.edge(source, phi.block)) for value, source in zip(phi.operands, phi.targets, strict=True)]

    def _walk(self, block: Block) -> None:
        point, stop = (number * _POINTS_PER_BLOCK for number in self._dominators.span[block])
        if known := entry_condition(block):
            self._learn(*known, (point, stop))
        for instr in block.body:
            self._points[instr] = point
            if instr.op is ops.SELECT and is_integer(instr):
                self._define_select(instr, point)
                point += 3
            elif is_integer(instr):
                self._define(instr, point)
            if instr.op.checks:
                point += 1
                self._learn_from_check(instr, (point, stop))
        self._points[block.terminator] = point
        for target in block.successors:
            if target.phis:
                point += 1
                self._edges[block, target] = point
                if known := edge_condition(block, target):
                    self._learn(*known, (point, point + 1))

    def _define_carried(self, loop: Loop, invariants: Mapping[Instr, Invariant]) -> None:
        point = self.point(loop.header)
        others = []
        for phi in filter(is_integer, loop.header.phis):
            induction = induction_of(phi, loop)
            if induction is None or not induction.never_wraps or not induction.constant_step:
                others.append(phi)
                continue
            sign = 1 if induction.constant_step > 0 else -1
            start_low, start_high = self.interval(induction.start, point)
            low, high = full(phi.type.bits)
            self.intervals[phi] = (start_low, high) if sign > 0 else (low, start_high)
            self.add_axiom(phi, self.form(phi).minus(self.form(induction.start)).times(sign))
        # Ranked after the counters, so that a count's bound by the counter is filed under the count.
        for phi in others:
            self.form(phi)
        for phi in filter(invariants.__contains__, loop.header.phis):
            interval, relations = invariants[phi]
            self.intervals[phi] = meet(self.interval(phi, point), interval)
            for relation in relations:
                fact = self.sum(relation)
                self.add_axiom(max(fact.terms, key=self.ranks.__getitem__), fact)

    def _define_join(self, phi: Instr) -> None:
        cases = self.incoming(phi)
        if all(point >= 0 for _, point in cases):  # else a cycle with several entries passes through it
            self._define_choice(phi, cases)
        else:
            self.form(phi)

    def _define_select(self, select: Instr, point: int) -> None:
        condition, if_true, if_false = select.operands
        if select.type.bits > 1:
            self._learn(condition, True, (point + 1, point + 2))
            self._learn(condition, False, (point + 2, point + 3))
        self._define_choice(select, [(if_true, point + 1), (if_false, point + 2)])

    def _define_choice(self, instr: Instr, cases: list[tuple[Value, int]]) -> None:
        if cases:
            self.intervals[instr] = reduce(join, [self.interval(*case) for case in cases])
        self.form(instr)
        if len(cases) <= _MOST_CASES:
            self.choices[instr] = Choice(cases)

    def _define(self, instr: Instr, point: int) -> None:
        if not has_rule(instr.op):
            self.form(instr)
            return
        intervals = [self.interval(operand, point) for operand in instr.operands]
        self.intervals[instr], exact = result_interval(instr, intervals)
        if exact:
            self.exact.add(instr)
        forms = [self.form(operand) for operand in instr.operands]
        form = _combination(instr, forms, intervals) if exact else None
        if form is not None and len(form.terms) <= _MOST_TERMS:
            self.forms[instr] = form
            if self._products and (
                bounds := corner_bounds(form, self._products, lambda atom: self.interval(atom, point))
            ):
                self.intervals[instr] = meet(self.intervals[instr], bounds)
            return
        result = self.form(instr)
        if exact and len(forms) == 2:
            for axiom in _axioms(instr, result, forms, intervals):
                self.add_axiom(instr, axiom)
        if exact and (instr.op is ops.MUL or instr.op is ops.MUL_CHECKED):
            self._products[instr] = forms[0], forms[1]
        if instr.op is ops.SMIN or instr.op is ops.SMAX:
            cases = [(operand, point) for operand in instr.operands]
            self.choices[instr] = Choice(cases, sign=1 if instr.op is ops.SMIN else -1)

    def _learn_from_check(self, check: Instr, scope: Scope) -> None:
        if check.op is ops.CHECK:
            self._learn(check.operands[0], True, scope)
        elif check.op is ops.SUBSCRIPT and is_integer(check):
            index, extent = check.operands
            self._learn_order(index, extent, 1, scope)
            self.assume(self.form(index).plus(self.form(extent)), scope)
        elif check.op is ops.MUL_CHECKED and is_integer(check):
            low, high = full(check.type.bits)
            self.assume(self.form(check).offset(-low), scope)
            self.assume(self.form(check).times(-1).offset(high), scope)

    def _learn(self, condition: Value, outcome: bool, scope: Scope) -> None:
        for part, truth in parts_of(condition, outcome):
            if isinstance(part, Instr) and part.op is ops.ICMP and all(map(_is_definite_integer, part.operands)):
                self._learn_comparison(part.attr if truth else inverted_integer(part.attr), *part.operands, scope=scope)

    def _learn_comparison(self, predicate: str, *operands: Value, scope: Scope) -> None:
        left, right = operands
        if predicate[1] == "g":
            predicate, left, right = swapped(predicate), right, left
        point = scope[0]
        if predicate == "eq":
            self._learn_order(left, right, 0, scope)
            self._learn_order(right, left, 0, scope)
        elif predicate == "ne":
            if self.is_ordered(left, right, 0, point):
                self._learn_order(left, right, 1, scope)
            elif self.is_ordered(right, left, 0, point):
                self._learn_order(right, left, 1, scope)
        elif predicate[0] == "s":
            self._learn_order(left, right, int(predicate == "slt"), scope)
        elif self.is_non_negative(right, point):
            self.narrow(left, (0, full(left.type.bits)[1]), scope)
            self.assume(self.form(left), scope)
            self._learn_order(left, right, int(predicate == "ult"), scope)

    def _learn_order(self, left: Value, right: Value, gap: int, scope: Scope) -> None:
        """Records that `left + gap <= right`."""
        self.assume(self.form(right).minus(self.form(left)).offset(-gap), scope)
        (left_low, _), (_, right_high) = self.interval(left, scope[0]), self.interval(right, scope[0])
        self.narrow(left, (left_low, right_high - gap), scope)
        self.narrow(right, (left_low + gap, right_high), scope)

    def bounds(self, value: Value, point: int) -> Interval:
        """The value's interval, tightened by a search."""
        interval = self.interval(value, point)
        if interval[0] == interval[1]:
            return interval
        form = self.form(value)
        return meet(interval, (self.least(form, point), -self.least(form.times(-1), point)))

    def is_ordered(self, left: Value, right: Value, gap: int, point: int) -> bool:
        """Whether `left + gap <= right`, as signed integers."""
        (left_low, left_high), (right_low, right_high) = self.interval(left, point), self.interval(right, point)
        if left_high + gap <= right_low:
            return True
        if left_low + gap > right_high:
            return False
        return self.holds(self.form(right).minus(self.form(left)).offset(-gap), point)

    def is_non_negative(self, value: Value, point: int) -> bool:
        low, high = self.interval(value, point)
        return low >= 0 or (high >= 0 and self.holds(self.form(value), point))


def _is_definite_integer(value: Value) -> bool:
    """Each use of `undef` may see another value, so nothing can be learnt about it."""
    return is_integer(value) and (isinstance(value, ConstInt) or not isinstance(value, Constant))


def _combination(instr: Instr, forms: list[Linear], intervals: list[Interval]) -> Linear | None:
    """The form of an instruction that doesn't wrap, if it is linear in its operands."""
    op = ops.UNCHECKED.get(instr.op, instr.op)
    first, last = forms[0], forms[-1]
    if op is ops.ADD or op is ops.SADD_SAT:
        return first.plus(last)
    if op is ops.SUB or op is ops.SSUB_SAT:
        return first.minus(last)
    if op is ops.SEXT or op is ops.TRUNC or op is ops.TRUNC_SSAT:
        return first
    if op is ops.ZEXT or op is ops.SUBSCRIPT:
        return first if intervals[0][0] >= 0 else None
    if op is ops.OR and instr.flags & DISJOINT:
        return first.plus(last)
    if op is ops.MUL and not first.terms:
        return last.times(first.constant)
    if last.terms:
        return None
    if op is ops.MUL:
        return first.times(last.constant)
    if op is ops.SHL and 0 <= last.constant < instr.type.bits:
        return first.times(1 << last.constant)
    # Flipping all the bits that a value can have subtracts it from the mask.
    is_full_mask = is_power_of_two(last.constant + 1) and contains((0, last.constant), intervals[0])
    return last.minus(first) if op is ops.XOR and (last.constant == -1 or is_full_mask) else None


def _axioms(instr: Instr, result: Linear, forms: list[Linear], intervals: list[Interval]) -> list[Linear]:
    """How the result of a binary op that is not linear, and doesn't wrap, compares with its operands."""
    op = instr.op
    first, second = forms
    (first_low, _), (second_low, _) = intervals
    natural = first_low >= 0 and second_low >= 0
    below = [form.minus(result) for form in forms]
    if op is ops.SMIN or (op is ops.UMIN and natural):
        return below
    if op is ops.SMAX or (op is ops.UMAX and natural):
        return [fact.times(-1) for fact in below]
    if op is ops.SUBSCRIPT:
        return [below[1].offset(-1)]
    if op is ops.AND and not second.terms and is_power_of_two(-second.constant):
        return [below[0], below[0].times(-1).offset(~second.constant)]
    if op is ops.AND or op is ops.UMIN:
        return [fact for fact, (low, _) in zip(below, intervals, strict=True) if low >= 0]
    if op in (ops.FLOOR_MOD, ops.SREM, ops.UREM) and second_low >= 0:
        return [below[1].offset(-1), below[0]] if natural else [below[1].offset(-1)]
    if op is ops.MUL or op is ops.MUL_CHECKED:
        if instr.operands[0] is instr.operands[1]:
            return [below[0].times(-1)]
        return [below[side].times(-1) for side in (0, 1) if natural and intervals[1 - side][0] > 0]
    shifts = op is ops.ASHR or (op is ops.LSHR and natural)
    if not (shifts or op is ops.FLOOR_DIV or (natural and (op is ops.UDIV or op is ops.SDIV))):
        return []
    if second.terms or not 0 < second.constant < (instr.type.bits if shifts else second.constant + 1):
        return below[:1] if natural else []
    divisor = 1 << second.constant if shifts else second.constant
    remainder = first.plus(result, -divisor)
    return [remainder, remainder.times(-1).offset(divisor - 1)]
