"""Branches that become straight-line code: a check, a select, or part of another branch's condition."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from lanewise.analysis.branch_weights import is_unlikely
from lanewise.analysis.speculation import can_speculate, speculation_cost
from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.instructions import Block, Instr
from lanewise.ir.values import FALSE, TRUE, Value
from lanewise.transforms.cloning import clone
from lanewise.transforms.edges import forget_edge, jump_instead, move

# What may be computed in vain to save a branch, in simple instructions. A mispredicted one costs some 15 cycles.
_SELECT_BUDGET = 8
_CONDITION_BUDGET = 3
_WEIGHT_BITS = 32


def _cost(instructions: Sequence[Instr]) -> float:
    return sum(map(speculation_cost, instructions)) if all(map(can_speculate, instructions)) else float("inf")


def _speculate(arm: Block, block: Block) -> None:
    for instr in arm.body:
        instr.metadata = None  # it may promise what only the branch made true
        move(instr, block)


def _drop_arm(arm: Block) -> None:
    for successor in dict.fromkeys(arm.successors):
        forget_edge(arm, successor)
    arm.terminator.erase()


def branch_to_check(block: Block) -> bool:
    """`if c: raise` becomes `check(not c)`, which leaves a loop with one exit fewer."""
    branch = block.terminator
    for raising, other in (branch.targets, branch.targets[::-1]):
        if raising.terminator.op is not ops.UNREACHABLE or raising.is_empty:
            continue
        *message, check = raising.body
        if check.op is not ops.CHECK or check.operands[0] is not FALSE or _cost(message) > _SELECT_BUDGET:
            continue
        builder = Builder.ahead_of(branch)
        values: dict[Value, Value] = {phi: phi.incoming(block) for phi in raising.phis}
        for instr in message:
            values[instr] = block.insert(clone(instr, values))
        condition = branch.operands[0]
        ok = builder.invert(condition) if raising is branch.targets[0] else condition
        block.insert(clone(check, values)).set_operand(0, ok)
        jump_instead(block, other)
        return True
    return False


def _is_arm(arm: Block) -> bool:
    return len(arm.predecessors) == 1 and not arm.phis and arm.terminator.op is ops.JUMP


def branch_to_select(block: Block, must_stay: Callable[[Block], bool]) -> bool:
    """Runs both sides of a cheap `if` and selects the results, unless the block where they meet `must_stay`."""
    branch = block.terminator
    first, second = branch.targets
    ends = [target.successors[0] if _is_arm(target) else target for target in branch.targets]
    join = second if ends[0] is second else first if ends[1] is first else ends[0] if ends[0] is ends[1] else None
    if join is None or must_stay(join) or is_unlikely(block, first) or is_unlikely(block, second):
        return False
    arms = [target for target in branch.targets if target is not join]
    sources = [block if target is join else target for target in branch.targets]
    choices = [(phi, phi.incoming(sources[0]), phi.incoming(sources[1])) for phi in join.phis]
    selects = sum(if_true is not if_false for _, if_true, if_false in choices)
    if _cost([instr for arm in arms for instr in arm.body]) + selects > _SELECT_BUDGET:
        return False
    for arm in arms:
        _speculate(arm, block)
        _drop_arm(arm)
    builder = Builder(block, loc=branch.loc)
    for phi, if_true, if_false in choices:
        if block in phi.targets:
            phi.remove_incoming(block)
        value = if_true
        if if_true is not if_false:
            value = select = builder.select(branch.operands[0], if_true, if_false)
            select.name, select.weights = phi.name, branch.weights
        phi.add_incoming(value, block)
    branch.erase()
    builder.jump(join)
    return True


def merge_conditions(block: Block, leaves_loop: Callable[[Block], bool]) -> bool:
    """`if a: if b:` becomes `if a and b:` where b is cheap, and likewise for `or`. A loop's exits are kept apart."""
    branch = block.terminator
    for side in (0, 1):
        inner, shared = branch.targets[side], branch.targets[1 - side]
        second = inner.terminator
        if len(inner.predecessors) > 1 or inner.phis or second.op is not ops.BRANCH or inner is block:
            continue
        if second.targets.count(shared) != 1 or leaves_loop(inner) or is_unlikely(block, inner):
            continue
        if _cost(inner.body) > _CONDITION_BUDGET or any(
            phi.incoming(block) is not phi.incoming(inner) for phi in shared.phis
        ):
            continue
        _merge(block, side, inner, shared)
        return True
    return False


def _merge(block: Block, side: int, inner: Block, shared: Block) -> None:
    first, second = block.terminator, inner.terminator
    onward = 1 - second.targets.index(shared)
    target = second.targets[onward]
    _speculate(inner, block)
    builder = Builder(block, loc=first.loc)
    # A select, not `and`: the second condition may be poison where the first one decides.
    condition = second.operands[0] if onward == side else builder.invert(second.operands[0])
    arms = (condition, FALSE) if side == 0 else (TRUE, condition)
    merged = builder.select(first.operands[0], *arms)
    weights = None
    if first.weights or second.weights:
        outer_weights, inner_weights = first.weights or (1, 1), second.weights or (1, 1)
        through = outer_weights[side] * inner_weights[onward]
        total = sum(outer_weights) * sum(inner_weights)
        excess = max(total.bit_length() - _WEIGHT_BITS, 0)
        through, around = through >> excess, (total - through) >> excess
        weights = (through, around) if side == 0 else (around, through)
    forget_edge(inner, shared)
    target.rename_predecessor(inner, block)
    first.erase()
    second.erase()
    builder.branch(merged, *((target, shared) if side == 0 else (shared, target)), weights=weights)
