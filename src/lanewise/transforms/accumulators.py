"""Takes the saturation out of loops that accumulate, where it can't happen.

What is left is a plain sum, which is short on the critical path and which the vectorizer may reorder.
"""

from __future__ import annotations

from lanewise.analysis.inductions import ExitTest, exit_test, start_and_next
from lanewise.analysis.intervals import contains, full
from lanewise.analysis.loops import Loop
from lanewise.analysis.ranges import Ranges
from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.instructions import Function, Instr
from lanewise.ir.types import IntType
from lanewise.ir.values import ConstInt, Value, const_int
from lanewise.transforms.cloning import clone_blocks
from lanewise.transforms.loop_form import close_loop, exit_blocks, simple_loops

_CLAMPS = (ops.SMIN, ops.SMAX)
_STEPS = (ops.ADD, ops.SUB, ops.SEXT, ops.TRUNC, *_CLAMPS)
_LONGEST_CHAIN = 32
# A second copy of a nest is worth its compile time only if loops of a useful length take it.
_FEWEST_TRIPS = 16
_LARGEST_NEST = 400


def drop_saturations(function: Function) -> bool:
    """Drops the clamps of `acc = clamp(acc + x)` when there are too few trips to reach them.

    If the trip count is only known at run time, a copy of the nest without the clamps runs while it is small enough.
    """
    if not any(
        _saturating_chain(phi, value) for block in function.blocks for phi in block.phis for value in phi.operands
    ):
        return False
    dominators, loops = simple_loops(function)
    ranges = Ranges(function, dominators, loops)
    versions: dict[Loop, list[_Shortcut]] = {}
    changed = False
    for shortcut in [found for loop in loops.all if (found := _shortcut(loop, ranges))]:
        fewest, most = _trip_bounds(shortcut.test, shortcut.loop, ranges)
        if most <= shortcut.most_trips:
            _remove(shortcut.clamps)
            changed = True
        elif shortcut.most_trips >= max(fewest, _FEWEST_TRIPS) and most <= full(shortcut.test.bound.type.bits)[1]:
            versions.setdefault(_widest_nest(shortcut), []).append(shortcut)
    copied: list[Loop] = []
    for nest, shortcuts in versions.items():
        is_apart = not any(nest.header in other.blocks or other.header in nest.blocks for other in copied)
        if is_apart and len(nest.instructions()) <= _LARGEST_NEST:
            _version(nest, shortcuts)
            copied.append(nest)
    return changed or bool(copied)


class _Shortcut:
    """The clamps that a loop can't reach within `most_trips` trips."""

    __slots__ = ("clamps", "loop", "most_trips", "test")

    def __init__(self, loop: Loop, test: ExitTest, clamps: list[Instr], most_trips: int) -> None:
        self.loop = loop
        self.test = test
        self.clamps = clamps
        self.most_trips = most_trips


def _saturating_chain(phi: Instr, value: Value) -> list[Instr] | None:
    """The sums, clamps and resizes that lead from `phi` to `value`, in order, if a clamp is among them."""
    if not isinstance(phi.type, IntType) or not isinstance(value, Instr) or value.op not in _STEPS:
        return None
    paths = [[value]]
    for path in paths:  # the list grows
        step = path[0]
        if step.op in _CLAMPS and not isinstance(step.operands[1], ConstInt):
            continue
        for source in step.operands[: 2 if step.op is ops.ADD else 1]:
            if source is phi:
                return path if any(link.op in _CLAMPS for link in path) else None
            if isinstance(source, Instr) and source.op in _STEPS and len(paths) < _LONGEST_CHAIN:
                paths.append([source, *path])
    return None


def _shortcut(loop: Loop, ranges: Ranges) -> _Shortcut | None:
    test = exit_test(loop)
    if not test or test.predicate != "slt" or test.tested is not test.induction.phi:
        return None
    if not test.induction.never_wraps or (test.induction.constant_step or 0) < 1:
        return None
    clamps: list[Instr] = []
    limits = []
    for phi in loop.header.phis:
        ends = start_and_next(phi, loop)
        chain = ends and _saturating_chain(phi, ends[1])
        trips = _safe_trips(phi, ends[0], chain, ranges) if ends and chain else 0
        if chain and trips and trips >= min(_FEWEST_TRIPS, _trip_bounds(test, loop, ranges)[1]):
            clamps += [link for link in chain if link.op in _CLAMPS and link not in clamps]
            limits.append(trips)
    # The header runs once more than the body.
    is_in_body = all(clamp.block is not loop.header for clamp in clamps)
    return _Shortcut(loop, test, clamps, min(limits)) if clamps and is_in_body else None


def _safe_trips(phi: Instr, start: Value, chain: list[Instr], ranges: Ranges) -> int:
    """For how many trips every value of the chain stays within its type and its clamps."""
    low, high = full(phi.type.bits)
    fall = rise = 0
    for previous, link in zip([phi, *chain], chain, strict=False):
        least, most = full(link.type.bits)
        if link.op in _CLAMPS:
            bound = ranges.of(link.operands[1], link)[0]
            least, most = (bound, most) if link.op is ops.SMAX else (least, bound)
        elif link.op is ops.ADD or link.op is ops.SUB:
            term = link.operands[link.operands[0] is previous]
            smallest, largest = ranges.of(term, link)
            down, up = (-smallest, largest) if link.op is ops.ADD else (largest, -smallest)
            fall, rise = fall + max(down, 0), rise + max(up, 0)
        low, high = max(low, least), min(high, most)
    first = ranges.of(start, phi.block)
    if not contains((low, high), first) or fall == rise == 0:
        return 0
    return min(room // move for room, move in ((first[0] - low, fall), (high - first[1], rise)) if move)


def _trip_bounds(test: ExitTest, loop: Loop, ranges: Ranges) -> tuple[int, int]:
    """Bounds of `stop - start`, which the trips can't exceed."""
    preheader = loop.preheader
    assert preheader is not None
    start, stop = (ranges.of(value, preheader.terminator) for value in (test.induction.start, test.bound))
    if stop[0] - start[1] < full(test.bound.type.bits)[0]:
        return 0, 1 << test.bound.type.bits  # the difference itself could overflow
    return stop[0] - start[1], stop[1] - start[0]


def _widest_nest(shortcut: _Shortcut) -> Loop:
    """The outermost loop throughout which the trip count stays the same, unless that is too large to copy."""
    nest, limits = shortcut.loop, (shortcut.test.induction.start, shortcut.test.bound)
    while (
        nest.parent and not any(map(nest.parent.defines, limits)) and len(nest.parent.instructions()) <= _LARGEST_NEST
    ):
        nest = nest.parent
    return nest


def _version(nest: Loop, shortcuts: list[_Shortcut]) -> None:
    """Leaves the nest itself without the clamps, and sends longer runs to a copy that has them."""
    preheader = nest.preheader
    assert preheader is not None
    close_loop(nest)
    values: dict[Value, Value] = {}
    copies = clone_blocks(nest.blocks, preheader.function, values)
    for block in exit_blocks(nest):
        for phi in block.phis:
            for value, source in list(zip(phi.operands, phi.targets, strict=True)):
                phi.add_incoming(values.get(value, value), copies[source])
    builder = Builder(preheader, loc=preheader.terminator.loc)
    preheader.terminator.erase()
    conditions = []
    for shortcut in shortcuts:
        span = builder.apply(ops.SUB, shortcut.test.bound, shortcut.test.induction.start)
        conditions.append(builder.icmp("sle", span, const_int(span.type, shortcut.most_trips)))
        _remove(shortcut.clamps)
    is_short = conditions[0]
    for condition in conditions[1:]:
        is_short = builder.apply(ops.AND, is_short, condition)
    builder.branch(builder.apply(ops.FREEZE, is_short), nest.header, copies[nest.header])


def _remove(clamps: list[Instr]) -> None:
    for clamp in clamps:
        clamp.replace_with(clamp.operands[0])
