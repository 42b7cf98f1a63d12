"""Puts the start of a stretch in front of a loop, and joins whatever runs the stretch back to that loop.

preheader -> stretch -> (fast code) -> resume -> header ... latch
                ^                                             |
                +------ if the stretch may end early ---------+
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from lanewise.analysis.polynomial import Polynomial, quotient
from lanewise.analysis.regions import Step
from lanewise.ir import ops
from lanewise.ir.builder import Builder, i64
from lanewise.ir.instructions import Block
from lanewise.ir.types import I1, I64
from lanewise.ir.values import FALSE, TRUE, Value, const_int
from lanewise.transforms.edges import split_edges
from lanewise.vectorizer.invariants import Invariants, emit, exact_type, resized
from lanewise.vectorizer.nest import Nest
from lanewise.vectorizer.stretch import MOST_TRIPS, Requirement


class Guard:
    """Emits the block that works out `first` and `end`, and `holds`: whether the trips between them are safe."""

    def __init__(self, nest: Nest) -> None:
        self.nest = nest
        self.stretch = stretch = nest.stretch
        self.header = nest.tree.loop.header
        self.block = self.header.function.add_block("stretch")
        self.builder = builder = Builder(self.block, loc=self.header.terminator.loc)
        self.first: Value = i64(0)
        self.starts = {phi: phi.source.incoming(nest.preheader) for phi in nest.tree.phis}
        if stretch.resumes:
            entering = [
                [] if stretch.warm_up else [(value, nest.preheader)] for value in (self.first, *self.starts.values())
            ]
            self.first = builder.phi(I64, *entering[0])
            self.starts = {
                phi: builder.phi(phi.type, *edge) for phi, edge in zip(self.starts, entering[1:], strict=True)
            }
        if not stretch.warm_up:
            nest.preheader.retarget(self.header, self.block)
            for phi in self.header.phis:
                phi.remove_incoming(nest.preheader)
        self.invariants = Invariants(builder, self.starts, stretch.doubtful)
        self.invariants.atoms[stretch.first] = self.first
        self.holds: Value = TRUE
        self.end: Value = i64(MOST_TRIPS)
        self._work_out()

    def all_hold(self, alternatives: Iterable[Iterable[Polynomial]]) -> Value:
        holds: Value = TRUE
        for options in alternatives:
            holds = self._logic(ops.AND, holds, self._any(map(self._is_not_negative, options)))
        return holds

    def _is_not_negative(self, polynomial: Polynomial) -> Value:
        if not self.stretch.resumes:
            polynomial = polynomial.substitute(self.stretch.first, 0)
        if polynomial.never_negative or polynomial.always_negative:
            return TRUE if polynomial.never_negative else FALSE
        return self.invariants.is_not_negative(polynomial)

    def _logic(self, op: ops.Op, first: Value, second: Value) -> Value:
        return emit(self.builder, op, I1, first, second)

    def _any(self, truths: Iterable[Value]) -> Value:
        total: Value = FALSE
        for truth in truths:
            total = self._logic(ops.OR, total, truth)
        return total

    def _is_waived(self, when: tuple[Value, ...]) -> Value:
        return self._any(self._logic(ops.XOR, self._frozen(self.invariants.value(each)), TRUE) for each in when)

    def _frozen(self, value: Value) -> Value:
        """The source may never have branched on it, so it may be poison."""
        return emit(self.builder, ops.FREEZE, value.type, value)

    def _require(self, truth: Value, when: tuple[Value, ...]) -> None:
        self.holds = self._logic(ops.AND, self.holds, self._logic(ops.OR, self._frozen(truth), self._is_waived(when)))

    def _work_out(self) -> None:
        stretch, at_the_end = self.stretch, []
        for condition, when in stretch.conditions:
            self._require(self.invariants.value(condition), when)
        for requirement in stretch.requirements:
            slope = stretch.slope(requirement.polynomial)
            falls = slope.constant is not None and slope.constant < 0
            if not falls:
                self._require(self._is_not_negative(stretch.at_first(requirement.polynomial)), requirement.when)
            if falls or (requirement.is_exit and not slope.never_negative):
                self._end_by(self._frozen(self._trips_within(requirement)), requirement.when)
            elif not slope.never_negative:
                at_the_end.append(requirement)  # cheaper than a division
        if stretch.longest < MOST_TRIPS:
            self._end_by(emit(self.builder, ops.ADD, I64, self.first, i64(stretch.longest)), ())
        self.invariants.atoms[stretch.last] = emit(self.builder, ops.SUB, I64, self.end, i64(1))
        for polynomial, when, _ in at_the_end:
            self._require(self._is_not_negative(polynomial.substitute(stretch.trip, stretch.last.polynomial)), when)

    def _end_by(self, end: Value, when: tuple[Value, ...]) -> None:
        end = emit(self.builder, ops.SELECT, I64, self._is_waived(when), i64(MOST_TRIPS), end)
        self.end = end if self.end is i64(MOST_TRIPS) else emit(self.builder, ops.SMIN, I64, self.end, end)

    def _trips_within(self, requirement: Requirement) -> Value:
        """The first trip on which a falling polynomial is negative. It may be below zero, but not by much."""
        room, slope = requirement.polynomial.split(self.stretch.trip)
        if slope.constant is not None:
            return self._clamped(quotient(room, -slope.constant) + 1, -MOST_TRIPS)
        builder, fall = self.builder, self._frozen(self._clamped(-slope, 0))
        trips = builder.apply(ops.UDIV, self._clamped(room, 0), builder.apply(ops.UMAX, fall, i64(1)))
        return builder.select(builder.icmp("eq", fall, i64(0)), i64(MOST_TRIPS), builder.apply(ops.ADD, trips, i64(1)))

    def _clamped(self, polynomial: Polynomial, least: int) -> Value:
        (low, high), type = polynomial.interval(), exact_type(polynomial)
        value = self.invariants.polynomial(polynomial, type)
        if low < least:
            value = emit(self.builder, ops.SMAX, type, value, const_int(type, least))
        if high > MOST_TRIPS:
            value = emit(self.builder, ops.SMIN, type, value, const_int(type, MOST_TRIPS))
        return resized(self.builder, value, I64)

    def resume(self, builder: Builder, trip: Value, values: Mapping[Step, Value], pause: int) -> None:
        """Goes on with the original loop at `trip`. If that hands back, it first makes at least `pause` trips."""
        if self.stretch.resumes:
            self._hand_back(builder, trip, pause)
        for phi, value in values.items():
            phi.source.add_incoming(value, builder.block)
        builder.jump(self.header)

    def _hand_back(self, builder: Builder, trip: Value, pause: int) -> None:
        # After a stretch that came to nothing, the wait grows with the trips so far, so that retries stay cheap.
        backing_off = builder.apply(ops.ADD, builder.apply(ops.LSHR, trip, i64(2)), i64(1))
        wait = builder.select(builder.icmp("eq", trip, self.first), backing_off, i64(pause))
        retry = builder.apply(ops.ADD, trip, wait)
        latch = self._own_latch()
        number, awaited = (Builder(self.header).phi(I64, (value, builder.block)) for value in (trip, retry))
        awaited.add_incoming(awaited, latch)
        if self.stretch.warm_up:
            number.add_incoming(i64(0), self.nest.preheader)
            awaited.add_incoming(i64(self.stretch.warm_up), self.nest.preheader)
        latch.terminator.erase()
        closing = Builder(latch)
        following = closing.apply(ops.ADD, number, i64(1))
        number.add_incoming(following, latch)
        closing.branch(closing.icmp("eq", following, awaited), self.block, self.header, (1, 31))
        arriving = [following, *(phi.source.incoming(latch) for phi in self.starts)]
        for phi, value in zip(self.block.phis, arriving, strict=True):
            phi.add_incoming(value, latch)

    def _own_latch(self) -> Block:
        latch = self.nest.latch
        return latch if latch.terminator.op is ops.JUMP else split_edges([latch], self.header, "latch")
