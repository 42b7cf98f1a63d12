"""Full unrolling of short loops inside others, such as `for channel in range(3)`."""

from __future__ import annotations

from lanewise.analysis.alias import split_offset
from lanewise.analysis.inductions import ExitTest, exit_test
from lanewise.analysis.loops import Loop, Loops
from lanewise.ir import ops
from lanewise.ir.dominators import Dominators
from lanewise.ir.flags import NSW
from lanewise.ir.instructions import Block, Function, Instr
from lanewise.ir.types import I1
from lanewise.ir.values import FALSE, ConstInt, Value, const_int
from lanewise.semantics.folder import fold
from lanewise.transforms.cloning import can_copy, copy_loop
from lanewise.transforms.edges import jump_instead, remove_unreachable_blocks
from lanewise.transforms.loop_form import close_loop, has_hint, simple_loops

_MOST_TRIPS = 8  # a longer loop can fill vectors by itself
_MOST_SHIFTING_TRIPS = 32  # unless it shifts by its counter, as CORDIC does: constant counts are much cheaper
_LARGEST_RESULT = 320  # in instructions
# A loop over colours or axes goes even if it is large, since the loop around it can then be vectorized.
_MOST_CHANNELS = 4
_LARGEST_CHANNEL = 250


def unroll_short_loops(function: Function) -> bool:
    """Unrolls innermost loops. Run it again, after a clean-up, for those that this makes innermost."""
    if not any(map(_choose, Loops(Dominators(function)).all)):
        return False
    _, loops = simple_loops(function)
    chosen = [(loop, choice) for loop in loops.all if (choice := _choose(loop))]
    for loop, _ in chosen:
        close_loop(loop)
    for loop, choice in chosen:
        _unroll(loop, *choice)
    remove_unreachable_blocks(function)
    return True


def _choose(loop: Loop) -> tuple[Block, Block, int] | None:
    """If it is worth unrolling: the block that tests its counter, where that leaves to, and after how many trips."""
    if not loop.parent or loop.children or has_hint(loop, "llvm.loop.unroll.disable", "llvm.loop.vectorize.enable"):
        return None
    for block in (loop.header, loop.latches[0]):
        test = exit_test(loop, block)
        trips = _trip_count(test) if test else None
        if test and trips is not None and _fits(loop, trips):
            return (block, test.exit, trips) if can_copy(loop) else None
    return None


def _fits(loop: Loop, trips: int) -> bool:
    size = sum(len(block.body) for block in loop.blocks)
    return size <= _LARGEST_CHANNEL if trips <= _MOST_CHANNELS else trips * size <= _LARGEST_RESULT


def _trip_count(test: ExitTest) -> int | None:
    """How often the test lets the loop go on, unless that is unknown or too often."""
    induction = test.induction
    step = induction.constant_step
    if step is None or induction.update.op is ops.GEP:
        return None
    type = induction.phi.type
    start, bound = induction.start, test.bound
    if not isinstance(start, ConstInt) or not isinstance(bound, ConstInt):
        # As in `range(i - 1, i + 2)`.
        (base, first), (other_base, last) = _exact_offset(start), _exact_offset(bound)
        if base is not other_base or not induction.never_wraps or test.predicate[0] == "u" or type.bits < 32:
            return None
        start, bound = const_int(type, first), const_int(type, last)
    shifts = any(user.op in (ops.SHL, ops.ASHR, ops.LSHR) for user in _through_casts(induction.phi))
    ahead = test.tested is induction.update
    for trips in range((_MOST_SHIFTING_TRIPS if shifts else _MOST_TRIPS) + 1):
        counter = const_int(type, start.signed + (trips + ahead) * step)
        if fold(ops.ICMP, I1, (counter, bound), attr=test.predicate) is FALSE:
            return trips
    return None


def _exact_offset(value: Value) -> tuple[Value | None, int]:
    """A value plus a small constant, with no wrap."""
    if isinstance(value, Instr) and (value.op.checks or value.flags & NSW):
        base, offset = split_offset(value)
        if base is value.operands[0] and abs(offset) < 1 << 16:
            return base, offset
    return value, 0


def _through_casts(value: Instr) -> list[Instr]:
    """The users that take the value, or a cast of it, as their last operand."""
    values = [value, *(user for user in value.users if user.op.is_cast)]
    return [user for each in values for user in each.users if user.operands[-1] is each]


def _unroll(loop: Loop, tester: Block, exit: Block, trips: int) -> None:
    """The loop itself is left as the last, partial trip, on which the test fails."""
    onward = next(target for target in tester.successors if target is not exit)
    for _ in range(trips):
        copies = _peel(loop)
        copy = copies[tester]
        jump_instead(copy, onward if onward is loop.header else copies[onward])
    jump_instead(tester, exit)


def _peel(loop: Loop) -> dict[Block, Block]:
    """Puts a copy of the first trip ahead of a closed loop that has one way in and one latch."""
    header, latch = loop.header, loop.latches[0]
    entering = next(block for block in header.predecessors if block is not latch)
    values: dict[Value, Value] = {phi: phi.incoming(entering) for phi in header.phis}
    copies = copy_loop(loop, values)
    copies[header].origin = None
    entering.retarget(header, copies[header])
    copies[latch].retarget(copies[header], header)
    for phi in header.phis:
        phi.remove_incoming(entering)
        following = phi.incoming(latch)
        phi.add_incoming(values.get(following, following), copies[latch])
    return copies
