"""Accumulations: a phi whose next value is itself combined, by one associative op, with what doesn't depend on it."""

from __future__ import annotations

from lanewise.analysis.regions import Step
from lanewise.ir import ops
from lanewise.ir.flags import FAST, NINF, NNAN, REASSOC
from lanewise.ir.ops import Op
from lanewise.ir.types import I1, I8, I32, Type
from lanewise.ir.values import FALSE, TRUE, Constant, ConstInt, Value, const_int, zero
from lanewise.numeric.bits import limits
from lanewise.vectorizer.counters import dependents
from lanewise.vectorizer.folding import identity, simplified
from lanewise.vectorizer.lane_tests import add_test, in_range, uncheck
from lanewise.vectorizer.nest import Nest
from lanewise.vectorizer.recipes.base import Recurrence
from lanewise.vectorizer.recipes.combiners import Combiner
from lanewise.vectorizer.recipes.reductions import AnyOrAll, PartialSum, Reduction, extended, factors_of
from lanewise.vectorizer.recipes.scans import Scan

# The ops that combine through one operand only: its position, and the op that they stand for.
_ONE_SIDED = {ops.SUB: (0, ops.ADD), ops.SUB_CHECKED: (0, ops.ADD), ops.FSUB: (0, ops.FADD)}
_ONE_SIDED |= dict.fromkeys((ops.FMULADD, ops.FMA), (2, ops.FADD))
_SHORTEST_STRETCH = 1 << 14  # a sum is kept small by ending the stretch, but no more often than this


class Chain:
    def __init__(self, nest: Nest, phi: Step, steps: list[Step], op: Op) -> None:
        self.nest = nest
        self.phi = phi
        self.steps = steps  # from the phi to its next value, in program order
        arithmetic = [step for step in steps if step.op not in (ops.SELECT, ops.PHI, ops.FREEZE)]
        flags = FAST & ~(NNAN | NINF)
        for step in arithmetic:
            flags &= step.flags
        self.combiner = Combiner(op, flags if arithmetic else 0)
        self.may_regroup = not self.combiner.rounds or bool(flags & REASSOC)
        self.is_nested = any(step.op is ops.PHI for step in steps)
        self.is_checked = any(step.op.checks for step in steps)
        self._intervals: dict[Value, tuple[int, int]] = {}

    @property
    def inputs(self) -> list[Value]:
        return [value for step in self.steps for value in step.inputs if value not in (self.phi, *self.steps)]

    def as_reduction(self, narrowest: int) -> Recurrence:
        """`narrowest` is the width of the loop's narrowest data, which its sums had best keep to."""
        phi, contribution = self.phi, self._take_contribution()
        if phi.type is I1:
            return AnyOrAll(phi, self.combiner, contribution)
        if self.combiner.op is not ops.ADD:
            return Reduction(phi, self.combiner, contribution)
        size = max(1, *map(abs, self._interval(contribution)))
        if self.is_checked:
            self._keep_from_overflowing(contribution, size)
        if self.nest.facts.target.architecture == "x86" and (terms := self._partial_terms(contribution)):
            return PartialSum(phi, *terms)
        if narrowest <= 32 < phi.type.bits and (trips := limits(32, True)[1] // size) >= _SHORTEST_STRETCH:
            self.nest.stretch.limit(trips)
            contribution = self._narrowed(contribution, I32)
        return Reduction(phi, self.combiner, contribution)

    def as_scan(self) -> Scan:
        phi, following = self.phi, self.steps[-1]
        total = Step(ops.PHI, phi.type, [phi], following.source)
        scan = Scan(phi, self.combiner, self._copy_contribution(may_wrap=True), total)
        if not self.is_checked:
            following.op, following.operands, following.attr, following.flags = ops.FREEZE, [total], None, 0
        return scan

    def shorten(self) -> None:
        """Leaves one op on the cycle of a sum that must stay in order. It is exact: adding -0.0 changes nothing."""
        depth: dict[Value, int] = {self.phi: 0}
        for step in self.steps:
            depth[step] = max(depth.get(operand, 0) for operand in step.operands) + (step.op is not ops.SELECT)
        is_simple = all(step.op in (ops.SELECT, ops.FADD, ops.FSUB, ops.FMUL) for step in self.steps)
        if is_simple and len(self.steps) > 1 and depth[self.steps[-1]] == 1:
            writer = self.nest.writer(self.steps[-1])
            self.phi.operands[1] = writer.apply(self.combiner.op, self.phi, self._copy_contribution(may_wrap=False))

    def _take_contribution(self) -> Value:
        """What one trip adds is what the chain would make of the identity."""
        if self.is_nested:
            for step in self.steps:
                step.operands = [self._neutral if operand is self.phi else operand for operand in step.operands]
                step.is_copy = False
            return self.phi.operands[1]
        contribution = self._copy_contribution(may_wrap=False)
        for step in self.steps:
            if step.op.checks:
                uncheck(step)
        return contribution

    @property
    def _neutral(self) -> Value:
        return self.combiner.identity(self.phi.type)

    def _copy_contribution(self, may_wrap: bool) -> Value:
        copies: dict[Value, Value] = {self.phi: self._neutral}
        for step in self.steps:
            operands = [copies.get(operand, operand) for operand in step.operands]
            if simple := simplified(step.op, step.type, operands):
                copies[step] = simple
                continue
            copies[step] = copy = self.nest.writer(step).add(step.op, step.type, *operands, attr=step.attr)
            copy.flags, copy.guard = step.flags, step.guard
            if copy.op.checks:
                self.nest.stretch.resumes = True  # the trip's own sum may overflow where the total doesn't
                if may_wrap or self._interval(copy) != limits(copy.type.bits, True):
                    uncheck(copy)
        return copies[self.phi.operands[1]]

    def _interval(self, value: Value) -> tuple[int, int]:
        if value not in self._intervals:
            low, high = whole = self.nest.interval(value)
            if isinstance(value, Step) and not value.is_copy and not self.is_nested:
                op = ops.UNCHECKED.get(value.op, value.op)
                if op in (ops.SELECT, ops.ADD, ops.SUB):
                    (a, b), (c, d) = map(self._interval, value.operands[-2:])
                    hull = (min(a, c), max(b, d))
                    low, high = hull if op is ops.SELECT else (a + c, b + d) if op is ops.ADD else (a - d, b - c)
            self._intervals[value] = (low, high) if whole[0] <= low and high <= whole[1] else whole
        return self._intervals[value]

    def _keep_from_overflowing(self, contribution: Value, size: int) -> None:
        """Half of the type's range is for the start value, and half for the stretch's contributions."""
        half, writer = 1 << (self.phi.type.bits - 2), self.nest.writer(self.steps[-1])
        self.nest.stretch.conditions.append((in_range(writer, self.phi, -half, half - 1), ()))
        if size > half // _SHORTEST_STRETCH:
            size = max(1, half // _SHORTEST_STRETCH)
            add_test(writer, in_range(writer, contribution, -size, size - 1), TRUE)
        self.nest.stretch.limit(half // size)

    def _narrowed(self, value: Value, type: Type, depth: int = 0) -> Value:
        if isinstance(value, ConstInt):
            return const_int(type, value.signed)
        writer = self.nest.writer(self.steps[-1])
        if isinstance(value, Step) and depth < 6:
            if value.op in (ops.SEXT, ops.ZEXT) and value.operands[0].type.bits <= type.bits:
                source = value.operands[0]
                return source if source.type is type else writer.add(value.op, type, source)
            if value.op in (ops.SELECT, ops.ADD, ops.SUB, ops.MUL, ops.AND):
                operands = [self._narrowed(operand, type, depth + 1) for operand in value.operands[-2:]]
                return writer.add(value.op, type, *value.operands[:-2], *operands)
        return writer.add(ops.TRUNC, type, value)

    def _partial_terms(self, term: Value) -> tuple[Value, Value] | None:
        """Two bytes whose distance is the term, or two 16-bit values whose product is."""
        if self.phi.type.bits not in (32, 64) or not isinstance(term, Step):
            return None
        if term.op is ops.SELECT and term.operands[2] is zero(term.type):
            terms, writer = self._partial_terms(term.operands[1]), self.nest.writer(term)
            if terms is None:
                return None
            first, second = (writer.select(term.operands[0], each, zero(each.type)) for each in terms)
            return first, second
        if byte := extended(term, ops.ZEXT, I8):
            is_distance = isinstance(byte, Step) and byte.op is ops.UABS_DIFF
            return (byte.operands[0], byte.operands[1]) if isinstance(byte, Step) and is_distance else (byte, zero(I8))
        return factors_of(term)


def find_chain(nest: Nest, phi: Step, steps: list[Step]) -> Chain | None:
    tainted = dependents(phi, steps)
    members: dict[Value, None] = {}
    kinds: dict[Op, None] = {}
    pending = [phi.operands[1]]
    while pending:
        step = pending.pop()
        if step is phi or step in members:
            continue
        if not isinstance(step, Step) or step not in tainted:
            return None
        members[step] = None
        links = [at for at, operand in enumerate(step.operands) if operand in tainted]
        if not _passes_on(step, links):
            kind = _kind(step, links)
            if kind is None:
                return None
            kinds[kind] = None
        pending += [step.operands[at] for at in links]
    return Chain(nest, phi, [step for step in steps if step in members], *kinds) if len(kinds) == 1 else None


def _passes_on(step: Step, links: list[int]) -> bool:
    """Whether the step only chooses among values of the chain."""
    if step.op is ops.PHI:  # a nested loop's result has a constant for each exit that can't give it
        return all(
            at in links or (not step.is_copy and isinstance(each, Constant)) for at, each in enumerate(step.operands)
        )
    return step.op is ops.FREEZE or (step.op is ops.SELECT and links == [1, 2])


def _kind(step: Step, links: list[int]) -> Op | None:
    if len(links) != 1:
        return None
    if step.op is ops.SELECT:
        _, if_true, if_false = step.operands
        if links == [0]:
            return ops.OR if if_true is TRUE else ops.AND if if_false is FALSE else None
        return ops.OR if TRUE in (if_true, if_false) else ops.AND if FALSE in (if_true, if_false) else None
    if step.op in _ONE_SIDED:
        position, op = _ONE_SIDED[step.op]
        return op if links == [position] else None
    op = ops.ADD if step.op is ops.ADD_CHECKED else step.op
    return op if identity(op, step.type) is not None else None
