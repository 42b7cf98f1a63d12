"""Settles exits and checks: those that are affine become requirements of the stretch, and the rest become tests."""

from __future__ import annotations

from lanewise.analysis.polynomial import Atom, Polynomial, constant, if_negative, quotient
from lanewise.analysis.regions import Repeat, Step, Writer, conjuncts
from lanewise.ir import ops
from lanewise.ir.predicates import inverted_integer, swapped
from lanewise.ir.types import I32, I64, PointerType
from lanewise.ir.values import FALSE, TRUE, Value, const_int, zero
from lanewise.numeric.bits import limits
from lanewise.vectorizer.counters import Cursor, find_cursors, find_inductions
from lanewise.vectorizer.division import disarm
from lanewise.vectorizer.folding import simplified
from lanewise.vectorizer.forms import Form, Forms, has_form, within
from lanewise.vectorizer.lane_tests import add_test, spell_out_overflow, uncheck
from lanewise.vectorizer.shapes import INVARIANT, UNIFORM, Computed
from lanewise.vectorizer.stretch import MOST_TRIPS, Scope

_BORDER = 8  # so many trips at either end may be left to the original loop, to make the others simpler
_SELDOM_FAIL = ("IndexError", "OverflowError")


def settle(forms: Forms) -> list[Cursor]:
    nest = forms.nest
    nest.inductions = find_inductions(forms, nest.tree, nest.stretch.trip)
    if nest.tree.loop.children:
        from lanewise.vectorizer.windows import unclamp_windows

        unclamp_windows(forms)
    cursors = find_cursors(forms, nest.tree)
    _Settler(forms).visit(nest.tree, Scope({cursor.atom: cursor.bounds for cursor in cursors}))
    return cursors


class _Settler:
    """Walks the nest once, in program order, and writes each body anew."""

    def __init__(self, forms: Forms) -> None:
        self.forms = forms
        self.nest = forms.nest
        self.stretch = forms.stretch
        self.replaced: dict[Value, Value] = {}

    def visit(self, loop: Repeat, scope: Scope) -> None:
        items, loop.body = loop.body, []
        writer = Writer(loop.body, loop.loop.header.terminator)
        for item in items:
            assert isinstance(item, Step | Repeat)
            item.guard = self.replaced.get(item.guard, item.guard)
            if isinstance(item, Repeat):
                self._visit_nested(item, self._guarded(scope, item.guard))
                loop.body.append(item)
                continue
            self._update([item])
            writer.source = item.source
            if item.op is ops.BRANCH:
                scope = self._after_exit(item, self.nest.trip_counters[loop], scope)
            self._visit_step(item, writer, self._guarded(scope, item.guard))
        self._update(loop.phis + loop.results)

    def _update(self, steps: list[Step]) -> None:
        if self.replaced:
            for step in steps:
                step.operands = [self.replaced.get(operand, operand) for operand in step.operands]
                if (wanted := self.nest.wanted_if.get(step)) in self.replaced:
                    self.nest.wanted_if[step] = self.replaced[wanted]

    def _guarded(self, scope: Scope, guard: Value) -> Scope:
        if guard is TRUE:
            return scope
        if self.nest.shapes.is_invariant(guard):
            return scope._replace(when=(*scope.when, guard))
        parts = [part for part, truth in conjuncts(guard) if truth and self.nest.shapes.is_invariant(part)]
        return Scope(scope.bounds, (*scope.when, *parts), True)

    def _visit_nested(self, loop: Repeat, scope: Scope) -> None:
        self._update(loop.phis)
        trip = self.nest.trip_counters[loop] = self.forms.new_counter(0, MOST_TRIPS)
        find_inductions(self.forms, loop, trip)
        self.visit(loop, scope._replace(bounds={**scope.bounds, trip: (constant(0), None)}))

    def _visit_step(self, step: Step, writer: Writer, scope: Scope) -> None:
        op = step.op
        if step.guard is FALSE:
            self.replaced[step] = zero(step.type)
        elif op is ops.CHECK:
            self._settle_check(step, step.operands[0], writer, scope)
        elif op is ops.SUBSCRIPT:
            self._settle_subscript(step, writer, scope)
        elif op in ops.UNCHECKED:
            self._settle_overflow(step, writer, scope)
        elif op.pure and (simpler := self._simpler(step, writer, scope)) is not None:
            self.replaced[step] = simpler
            self.nest.chances.setdefault(simpler, self.nest.chances.get(step, 0.5))
        else:
            if op in ops.DIVISIONS:
                disarm(writer, step)
            elif op is ops.LOAD or op is ops.STORE:
                self.nest.scopes[step] = scope
            writer.items.append(step)

    def _simpler(self, step: Step, writer: Writer, scope: Scope) -> Value | None:
        if step.op is ops.ICMP:
            return self._border_case(step, scope) or self._uniform_comparison(step, writer, scope)
        if step.op is ops.SITOFP and step.operands[0].type is I64 and self._is_narrow_ramp(step.operands[0], scope):
            return writer.pure(ops.SITOFP, step.type, writer.pure(ops.TRUNC, I32, step.operands[0]))
        return simplified(step.op, step.type, step.operands, step.attr) if self.replaced else None

    def _is_narrow_ramp(self, value: Value, scope: Scope) -> bool:
        form = self.forms.of(value)
        if not self.stretch.slope(form.value) or not self.forms.is_strided(form.value) or form.conditions:
            return False
        if any(atom.low < -(1 << 48) or atom.high > 1 << 48 for atom in form.value.atoms() if atom.value):
            return False  # something like a time stamp, which may well be large
        return self.stretch.require(within(form.value, *limits(32, True)), scope)

    # Comparisons

    def _inequalities(self, condition: Value, truth: bool, side: int = 0) -> list[Polynomial] | None:
        """Polynomials that make a comparison come out as `truth` if none is negative. The first is the main one.

        Two values differ if the first is above the second (`side` 1) or below it (-1).
        """
        if not isinstance(condition, Step) or condition.op is not ops.ICMP or not has_form(condition.operands[0].type):
            return None
        predicate = condition.attr if truth else inverted_integer(condition.attr)
        if predicate == "eq" or (predicate == "ne" and not side):
            return None
        if predicate == "ne":
            predicate = "sgt" if side > 0 else "slt"
        small, large = map(self.forms.of, condition.operands)
        if predicate[1] == "g":
            predicate, small, large = swapped(predicate), large, small
        is_unsigned = predicate[0] == "u" and not isinstance(condition.operands[0].type, PointerType)
        main = large.value - small.value - (predicate[2] == "t")
        return [main, *([small.value] if is_unsigned else ()), *small.conditions, *large.conditions]

    def _difference(self, comparison: Value) -> Form | None:
        if not isinstance(comparison, Step) or comparison.op is not ops.ICMP:
            return None
        if not has_form(comparison.operands[0].type):
            return None
        left, right = map(self.forms.of, comparison.operands)
        return Form(left.value - right.value, left.conditions + right.conditions)

    def _border_case(self, comparison: Step, scope: Scope) -> Value | None:
        """A comparison such as `i > 0` has one answer on all trips but a few at the ends."""
        difference = self._difference(comparison)
        if difference is None or not self.stretch.slope(difference.value) or not self.stretch.requirements:
            return None
        for truth, side in ((True, 1), (True, -1), (False, 1), (False, -1)):
            needed = self._inequalities(comparison, truth, side)
            if needed and all(self._holds_inside(polynomial, scope) for polynomial in needed):
                return (TRUE if truth else FALSE) if self.stretch.require(needed, scope._replace(when=())) else None
        return None

    def _holds_inside(self, polynomial: Polynomial, scope: Scope) -> bool:
        lowest = self.stretch.lowest(polynomial, scope.bounds)
        if lowest is None:
            return False
        slope = self.stretch.slope(lowest).constant
        return slope is not None and self.stretch.implies(lowest + _BORDER * abs(slope), {})

    def _uniform_comparison(self, comparison: Step, writer: Writer, scope: Scope) -> Value | None:
        """In `for j in range(i, i + 8)`, both sides vary but their difference doesn't."""
        difference = self._difference(comparison)
        if difference is None or comparison.attr[0] == "u" or not self.nest.shapes.varies(comparison):
            return None
        if self.stretch.slope(difference.value) or not self.forms.is_strided(difference.value):
            return None
        # Counters are left out: no loop runs long enough for them to overflow the difference.
        fixed = difference.value.without(self.forms.counters.__contains__)
        needed = (*difference.conditions, *within(fixed, -MOST_TRIPS, MOST_TRIPS))
        if not self.stretch.require(needed, scope._replace(when=())):
            return None
        return writer.compare(comparison.attr, self._computed(difference.value), const_int(I64, 0))

    def _computed(self, polynomial: Polynomial) -> Computed:
        return Computed(polynomial, INVARIANT if self.stretch.is_invariant(polynomial) else UNIFORM)

    def _after_exit(self, exit: Step, trip: Atom, scope: Scope) -> Scope:
        """Past a nested loop's test of its induction, its trip number has a bound."""
        for condition, truth in conjuncts(exit.operands[0], False):
            needed = self._inequalities(condition, truth)
            if needed is None or scope.bounds[trip][1] is not None:
                continue
            room, slope = needed[0].split(trip)
            step = slope.constant
            if step is None or step >= 0 or (step < -1 and not self.stretch.is_invariant(room)):
                continue
            if isinstance(condition, Step) and condition.attr[0] == "u":  # it must be the same as the signed test
                needed += [self.forms.of(operand).value for operand in condition.operands]
            if self.stretch.require(needed[1:], scope):
                last = self.nest.last_trips[trip] = quotient(room, -step)
                return scope._replace(bounds={**scope.bounds, trip: (constant(0), last)})
        return scope

    # Checks

    def _settle_check(self, check: Step, condition: Value, writer: Writer, scope: Scope) -> None:
        # A guard is often there to keep a check from failing, so a guarded one is settled only if it seldom does.
        is_exit = check.source.op.is_terminator
        may_settle = not scope.is_conditional or (not is_exit and check.source.attr.exception in _SELDOM_FAIL)
        for part, truth in conjuncts(condition):
            if not (may_settle and self._settle_condition(check, part, truth, scope)):
                add_test(writer, part if truth else writer.negate(part), check.guard)

    def _settle_condition(self, check: Step, condition: Value, truth: bool, scope: Scope) -> bool:
        if self.nest.shapes.is_invariant(condition):
            wanted = condition if truth else Writer([], check.source).negate(condition)
            self.stretch.conditions.append((wanted, scope.when))
            return True
        difference, loop, side = self._difference(condition), self.nest.tree.loop, 0
        is_exit = check.source.op.is_terminator
        if difference and is_exit and check.source.block in (loop.header, *loop.latches):
            # A loop that runs until two values are equal has yet to close the gap between them.
            side = -(self.stretch.slope(difference.value).constant or 0)
        needed = self._inequalities(condition, truth, side)
        return needed is not None and self.stretch.require(needed, scope, is_exit)

    def _settle_overflow(self, step: Step, writer: Writer, scope: Scope) -> None:
        form = self.forms.of(step)
        needed = (*within(form.value, *limits(step.type.bits, True)), *form.conditions)
        if self.forms.counts(form.value) and self.stretch.require(needed, scope):
            uncheck(step)
        elif self.nest.shapes.is_invariant(step) or step.op is ops.MUL_CHECKED:
            self._settle_check(step, spell_out_overflow(self.nest, writer, step), writer, scope)
            return
        writer.items.append(step)  # if it is still checked, a reduction may yet take it over

    def _settle_subscript(self, step: Step, writer: Writer, scope: Scope) -> None:
        index, extent = step.operands
        form, size = self.forms.of(index), self.forms.of(extent)
        offset = self._wrap_offset(form.value, size.value, scope)
        if offset is not None:
            needed = (*within(form.value + offset, 0, size.value - 1), *form.conditions, *size.conditions)
            if self.stretch.require(needed, scope):
                self._rewrite_as_sum(step, self._computed(offset) if offset else zero(I64), writer)
                self.forms.known[step] = Form(form.value + offset)
                self.stretch.resumes |= bool(offset) and not self.stretch.is_invariant(form.value)
                return
        # To keep a strided index strided, every lane wraps as the first one does.
        is_strided = bool(self.stretch.slope(form.value)) and self.forms.is_strided(form.value) and not form.assumes
        self.stretch.resumes |= is_strided
        is_negative = writer.compare("slt", self._computed(form.value) if is_strided else index, zero(I64))
        self._rewrite_as_sum(step, writer.select(is_negative, extent, zero(I64)), writer)
        add_test(writer, writer.compare("ult", step, extent), step.guard)

    def _wrap_offset(self, index: Polynomial, extent: Polynomial, scope: Scope) -> Polynomial | None:
        """What wrapping adds to an index throughout a stretch: the extent if it starts negative, or else nothing."""
        lowest = self.stretch.lowest(index, scope.bounds)
        if lowest is None:
            return None
        start, slope = lowest.split(self.stretch.trip)
        if lowest.never_negative or (slope and slope.never_negative and (start + _BORDER).never_negative):
            return constant(0)
        if not self.stretch.is_invariant(extent) or (lowest != index and not self.stretch.slope(index)):
            return None  # it may change sign within one trip, on every trip
        return if_negative(self.stretch.at_first(lowest), extent)

    def _rewrite_as_sum(self, subscript: Step, offset: Value, writer: Writer) -> None:
        subscript.op, subscript.attr, subscript.operands[1] = ops.ADD, None, offset
        writer.items.append(subscript)
