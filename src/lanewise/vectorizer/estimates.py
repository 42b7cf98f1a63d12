"""How long a loop is expected to run as the source has it: its trips, and the cycles of each."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from math import ceil

from lanewise.analysis.alias import split_offset
from lanewise.analysis.inductions import exit_test
from lanewise.analysis.loops import Loop
from lanewise.analysis.regions import If, Item, Repeat, Step, conjuncts, steps_of
from lanewise.ir import ops
from lanewise.ir.instructions import Instr
from lanewise.ir.values import ConstInt, Value
from lanewise.targets import costs
from lanewise.vectorizer.nest import Facts
from lanewise.vectorizer.recipes.serial import longest_cycle

USUAL_TRIPS = 64.0
FEW_TRIPS = 8
_UNPREDICTABLE = 0.3  # the share of a branch's rarer outcomes that we expect to be mispredicted
_OVERHEAD = (ops.ICMP, ops.CHECK, ops.SUBSCRIPT)
_CHECK = 0.1  # a scalar loop is unrolled and has most of its checks settled, so little of their cost is left


def expected_trips(facts: Facts, loop: Loop) -> float:
    test = exit_test(loop) or exit_test(loop, loop.latches[0])
    if test and (step := test.induction.constant_step) and loop.preheader:
        start, bound = (facts.ranges.of(value, loop.preheader) for value in (test.induction.start, test.bound))
        most = ceil((bound[1] - start[0] if step > 0 else start[1] - bound[0]) / abs(step))
        if 0 < most < USUAL_TRIPS:
            return most
    weighted = [(source, target) for source, target in loop.exits() if source.terminator.weights]
    if counted := [facts.chance(*edge) for edge in weighted if edge[0] in (loop.header, loop.latches[0])]:
        return min(1 / max(*counted, 1e-9), 1e4)
    if test and loop.parent and loop.children and _counts_blocks(test.bound):
        return 1.0
    # The rows of a ragged array, whose ends are read from memory, tend to be short.
    is_ragged = test is not None and loop.parent is not None and _is_loaded_in(test.bound, loop.parent)
    return FEW_TRIPS if is_ragged else USUAL_TRIPS


def _counts_blocks(bound: Value) -> bool:
    """Whether it is a length divided by more than the usual one."""
    quotient = split_offset(bound)[0]
    shift = quotient.operands[1] if isinstance(quotient, Instr) and quotient.op in (ops.LSHR, ops.ASHR) else None
    return isinstance(shift, ConstInt) and 2**shift.signed >= USUAL_TRIPS


def _is_loaded_in(value: Value, loop: Loop, depth: int = 5) -> bool:
    if not isinstance(value, Instr) or not loop.defines(value) or depth == 0:
        return False
    return value.op is ops.LOAD or (
        value.op.pure and any(_is_loaded_in(each, loop, depth - 1) for each in value.operands)
    )


def may_stop_at_once(loop: Loop) -> bool:
    """Whether it is an inner loop that its data can end, as a comparison of strings or an insertion is."""
    ends = [source for source, target in loop.exits() if target.terminator.op is not ops.UNREACHABLE]
    return loop.parent is not None and any(exit_test(loop, source) is None for source in ends)


class ScalarCost:
    """Cycles for one trip."""

    def __init__(self, loop: Repeat, nested_cost: Callable[[Loop], float]) -> None:
        self.work = 0.0
        self.misses = 0.0  # of that work, what goes on mispredicted branches
        self.latency = longest_cycle(loop.phis, steps_of(loop.body))  # which a short loop hides
        self._nested_cost = nested_cost
        self._add(loop.body, 1.0)

    @property
    def expected(self) -> float:
        return max(self.work, self.latency)

    @property
    def at_best(self) -> float:
        return max(self.work - self.misses, self.latency)

    def _add(self, items: Sequence[Item], frequency: float) -> None:
        branches: set[frozenset[Value]] = set()
        for item in items:
            if isinstance(item, Step):
                self.work += frequency * _step_cost(item)
            elif isinstance(item, Repeat):
                self.work += frequency * self._nested_cost(item.loop)
            else:
                tested = frozenset(condition for condition, _ in conjuncts(item.condition))
                if tested not in branches:  # an `else` shares its branch
                    branches.add(tested)
                    self._add_branch(item, frequency)
                self._add(item.body, frequency * item.probability)

    def _add_branch(self, region: If, frequency: float) -> None:
        rarer = min(region.probability, 1 - region.probability) * isinstance(region.condition, Step)
        misses = frequency * _UNPREDICTABLE * rarer * costs.MISPREDICTION
        self.misses += misses
        self.work += frequency * costs.BRANCH + misses


def _step_cost(step: Step) -> float:
    is_control = step.op.checks or all(user.op is ops.CHECK or user.op is ops.BRANCH for user in step.source.users)
    return _CHECK if is_control and step.op in _OVERHEAD else costs.scalar_cost(step.op, step.type, step.operands)
