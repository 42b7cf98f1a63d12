"""How far a loop's integer variables can move: from where they start, by what is added, and how many times."""

from __future__ import annotations

from functools import reduce

from lanewise.analysis.inductions import Induction, inductions, start_and_next
from lanewise.analysis.intervals import contains, full, join, meet
from lanewise.analysis.loops import Loop, Loops
from lanewise.analysis.survey import Invariant, Relation, Survey, is_integer
from lanewise.ir import ops
from lanewise.ir.instructions import Instr
from lanewise.ir.values import Value

_LARGEST_CYCLE = 200
_LONGEST_TEST = 16
_ADDING = (ops.ADD, ops.ADD_CHECKED, ops.SADD_SAT)
_SUBTRACTING = (ops.SUB, ops.SUB_CHECKED, ops.SSUB_SAT)
# Ops whose result is one of their operands, or that with something added.
_CARRYING = frozenset(
    (*_ADDING, *_SUBTRACTING, ops.PHI, ops.SELECT, ops.SMIN, ops.SMAX, ops.SEXT, ops.TRUNC),
)
_NEVER_WRAPPING = _CARRYING - {ops.ADD, ops.SUB, ops.TRUNC}
_UNBOUNDED = 1 << 4096  # more trips, or a greater move, than a narrower type can hold


class _Counter:
    """A variable that moves one way, by at least `pace`, on each trip."""

    __slots__ = ("pace", "phi", "sign", "start")

    def __init__(self, phi: Instr, start: Value, sign: int, pace: int) -> None:
        self.phi = phi
        self.start = start
        self.sign = sign
        self.pace = pace


class _Motion:
    """How a variable can move one way. Amounts are measured that way, so a fall counts as a rise of its negation."""

    __slots__ = ("per_trip", "restarts", "total")

    def __init__(self) -> None:
        self.restarts: list[int] = []  # the furthest of each value that may replace it
        self.per_trip = 0
        self.total = 0


class Growth:
    """Finds invariants of the phis of loops, from a survey that lacks them."""

    __slots__ = ("_counters", "_loops", "_survey")

    def __init__(self, survey: Survey, loops: Loops, is_reducible: bool) -> None:
        self._survey = survey
        self._loops = loops
        # In a cycle that is no loop, an instruction may run any number of times in one trip.
        self._counters = {loop: self._find_counters(loop) if is_reducible else [] for loop in loops.all}

    def invariants(self) -> dict[Instr, Invariant]:
        survey = self._survey
        found: dict[Instr, Invariant] = {}
        for loop in self._loops.all:
            for phi in filter(is_integer, loop.header.phis):
                arriving = reduce(join, [survey.interval(*case) for case in survey.incoming(phi)])
                interval, relations = self._follow(phi, loop, found)
                found[phi] = meet(meet(arriving, interval), found[phi][0] if phi in found else arriving), relations
        return found

    def _find_counters(self, loop: Loop) -> list[_Counter]:
        counters = []
        for phi, induction in inductions(loop).items():
            # A counter that wraps to poison unnoticed would not limit the trips.
            if induction.update in self._survey.exact and (induction.update.op.checks or _is_tested(induction, loop)):
                low, high = self._survey.interval(induction.step, self._survey.point(induction.update))
                if low > 0 or high < 0:
                    counters.append(_Counter(phi, induction.start, 1 if low > 0 else -1, max(low, -high)))
        return counters

    def _trips(self, loop: Loop, point: int) -> int:
        """On how many trips of one run of the loop `point` can be reached."""
        survey = self._survey
        trips = _UNBOUNDED
        for counter in self._counters[loop]:
            back = survey.form(counter.start).minus(survey.form(counter.phi)).times(counter.sign)
            trips = min(trips, max(-survey.least(back, point) // counter.pace + 1, 0))
        return trips

    def _runs(self, instr: Instr, loop: Loop) -> tuple[int, int]:
        """How often `instr` can run in one trip of `loop`, and in all of them."""
        point = self._survey.point(instr)
        per_trip = 1
        inner: Loop | None = self._loops.innermost[instr.block]
        while inner and inner is not loop:
            per_trip *= self._trips(inner, point)
            inner = inner.parent
        return per_trip, per_trip * self._trips(loop, point)

    def _follow(self, phi: Instr, loop: Loop, found: dict[Instr, Invariant]) -> Invariant:
        """Bounds `phi` through the cycle that carries it. The phis of inner loops on that cycle share the bound."""
        survey = self._survey
        nothing: Invariant = full(phi.type.bits), ()
        ends = start_and_next(phi, loop)
        cycle = ends and _cycle(phi, loop)
        if not ends or not cycle or phi.type.bits >= _UNBOUNDED.bit_length() - 1:
            return nothing
        fall, rise = motions = _Motion(), _Motion()
        for member in cycle:
            if not self._add_motion(member, phi, cycle, loop, motions):
                return nothing
        start = ends[0]
        low, high = survey.bounds(start, survey.point(loop.header))
        interval = -(max([-low, *fall.restarts]) + fall.total), max([high, *rise.restarts]) + rise.total
        for member in cycle:
            may_wrap = member.op not in _NEVER_WRAPPING and member not in survey.exact
            if may_wrap and not contains(full(member.type.bits), interval):
                return nothing
        for member in cycle:
            if member.op is ops.PHI and self._loops.innermost[member.block].header is member.block:
                found[member] = meet(found[member][0] if member in found else full(member.type.bits), interval), ()
        relations = [self._relation(phi, start, sign, motion, loop) for sign, motion in ((-1, fall), (1, rise))]
        return meet(nothing[0], interval), tuple(filter(None, relations))

    def _add_motion(
        self, member: Instr, phi: Instr, cycle: dict[Instr, None], loop: Loop, motions: tuple[_Motion, _Motion]
    ) -> bool:
        """Accounts for one instruction of the cycle. Gives False if it can't be."""
        survey = self._survey
        point = survey.point(member)
        fall, rise = motions
        op = member.op
        if op in _ADDING or op in _SUBTRACTING:
            others = [operand for operand in member.operands if operand not in cycle]
            if not others or (op in _SUBTRACTING and member.operands[1] in cycle):
                return False
            low, high = survey.bounds(others[0], point)
            per_trip, total = self._runs(member, loop)
            for motion, amount in zip(motions, (-low, high) if op in _ADDING else (high, -low), strict=True):
                motion.per_trip += max(amount, 0) * per_trip
                motion.total += max(amount, 0) * total
            return True
        if op is ops.PHI:
            cases = [case for case in survey.incoming(member) if member is not phi or case[0] is not _start(phi, loop)]
        elif op is ops.SELECT:
            cases = [(member.operands[1], point + 1), (member.operands[2], point + 2)]
        else:
            cases = [(operand, point) for operand in member.operands]
        for value, where in cases:
            if value not in cycle:
                low, high = survey.bounds(value, where)
                if op is not ops.SMAX and not survey.is_ordered(phi, value, 0, where):
                    fall.restarts.append(-low)
                if op is not ops.SMIN and not survey.is_ordered(value, phi, 0, where):
                    rise.restarts.append(high)
        return True

    def _relation(self, phi: Instr, start: Value, sign: int, motion: _Motion, loop: Loop) -> Relation | None:
        """That `phi` never moves one way, or no faster than a multiple of the loop's counter."""
        if motion.restarts or motion.per_trip >= _UNBOUNDED:
            return None
        distance = ((start, sign), (phi, -sign))
        if motion.per_trip == 0:
            return distance
        for counter in self._counters[loop]:
            if counter.phi is not phi:
                scale = motion.per_trip * counter.sign
                paced = tuple((value, factor * counter.pace) for value, factor in distance)
                return (*paced, (counter.phi, scale), (counter.start, -scale))
        return None


def _is_tested(induction: Induction, loop: Loop) -> bool:
    """Whether every trip branches on a value that is poison if the induction is."""
    for block, counter in ((loop.header, induction.phi), (loop.latches[0], induction.update)):
        tested = list(block.terminator.operands)
        for value in tested:  # the list grows
            if value is counter or value is induction.update:
                return True
            if isinstance(value, Instr) and len(tested) < _LONGEST_TEST:
                if value.op is ops.SELECT:
                    tested.append(value.operands[0])
                elif value.op.lanewise and value.op is not ops.FREEZE:
                    tested += value.operands
    return False


def _start(phi: Instr, loop: Loop) -> Value:
    return phi.operands[phi.targets[0] in loop.blocks]


def _cycle(phi: Instr, loop: Loop) -> dict[Instr, None] | None:
    """The instructions through which the value of `phi` can come round to it again."""
    fed = {phi: None}
    pending = [phi]
    while pending:
        for user in pending.pop().users:
            if user.op in _CARRYING and user not in fed and user.block in loop.blocks and is_integer(user):
                fed[user] = None
                pending.append(user)
        if len(fed) > _LARGEST_CYCLE:
            return None
    cycle = {phi: None}
    pending = [phi]
    while pending:
        member = pending.pop()
        for operand in member.operands[member.op is ops.SELECT :]:
            if isinstance(operand, Instr) and operand in fed and operand not in cycle:
                cycle[operand] = None
                pending.append(operand)
    return cycle
