"""Edits of the control-flow graph that keep phis in step, and others that several passes make."""

from __future__ import annotations

from collections.abc import Sequence

from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.dominators import reverse_postorder
from lanewise.ir.instructions import Block, Function, Instr
from lanewise.ir.values import ConstInt, Value, poison


def forget_edge(source: Block, target: Block) -> None:
    for phi in target.phis:
        phi.remove_incoming(source)


def taken_target(terminator: Instr, condition: ConstInt) -> Block:
    """Where a branch or switch goes on a constant."""
    if terminator.op is ops.BRANCH:
        return terminator.targets[0 if condition.unsigned else 1]
    cases = terminator.operands[1:]
    return terminator.targets[cases.index(condition) + 1 if condition in cases else 0]


def jump_instead(block: Block, target: Block) -> None:
    """Replaces the terminator with a jump to one of its targets."""
    old = block.terminator
    for successor in dict.fromkeys(old.targets):
        if successor is not target:
            forget_edge(block, successor)
    old.erase()
    Builder(block, loc=old.loc).jump(target)


def merge_values(block: Block, incoming: Sequence[tuple[Value, Block]], name: str = "") -> Value:
    """The value that arrives at `block`: a new phi, unless every predecessor brings the same one."""
    first = incoming[0][0]
    if all(value is first for value, _ in incoming):
        return first
    phi = Builder(block).phi(first.type, *incoming)
    phi.name = name
    return phi


def merge_into(kept: Value, twin: Instr) -> None:
    """Replaces `twin` with an equal value, which from now on may promise only what both did."""
    if isinstance(kept, Instr):
        kept.flags &= twin.flags
        if kept.metadata:
            kept.metadata = {
                kind: node for kind, node in kept.metadata.items() if (twin.metadata or {}).get(kind) == node
            }
    twin.replace_with(kept)


def split_edges(sources: Sequence[Block], target: Block, name: str) -> Block:
    """Puts one new block on the edges from `sources` to `target`."""
    middle = target.function.add_block(name)
    for source in sources:
        source.retarget(target, middle)
    for phi in target.phis:
        incoming = [(phi.remove_incoming(source), source) for source in sources]
        phi.add_incoming(merge_values(middle, incoming, phi.name), middle)
    Builder(middle, loc=sources[0].terminator.loc).jump(target)
    return middle


def move(instr: Instr, block: Block, before: Instr | None = None) -> None:
    instr.detach()
    block.insert(instr, before)


def hand_over(instructions: Sequence[Instr], source: Block, target: Block) -> None:
    """Moves some of `source`'s body, and its terminator, to the end of the unfinished block `target`."""
    for instr in (*instructions, source.terminator):
        move(instr, target)
    for successor in dict.fromkeys(target.successors):
        successor.rename_predecessor(source, target)


def split_after(instr: Instr, name: str) -> Block:
    """Moves all that follows `instr` to a new block, and leaves its own block unfinished."""
    body = instr.block.body
    after = instr.block.function.add_block(name)
    hand_over(body[body.index(instr) + 1 :], instr.block, after)
    return after


def empty_blocks(blocks: Sequence[Block]) -> None:
    """Erases all that is in blocks that can't be reached. `drop_empty_blocks` then takes them out of the function."""
    doomed = dict.fromkeys(blocks)
    for block in blocks:
        for successor in dict.fromkeys(block.successors):
            if successor not in doomed:
                forget_edge(block, successor)
    instructions = [instr for block in blocks for instr in block.instructions]
    for instr in instructions:
        instr.erase()
    for instr in instructions:
        if instr.users:
            instr.replace_uses(poison(instr.type))


def drop_empty_blocks(function: Function) -> None:
    function.blocks = [block for block in function.blocks if block.is_finished]


def remove_unreachable_blocks(function: Function) -> bool:
    reachable = reverse_postorder(function)
    if len(reachable) == len(function.blocks):
        return False
    kept = set(reachable)
    empty_blocks([block for block in function.blocks if block not in kept])
    drop_empty_blocks(function)
    return True


def only_value(phi: Instr) -> Value | None:
    """The one value, apart from itself, that a phi can take."""
    found = None
    for value in phi.operands:
        if value is not phi and value is not found:
            if found:
                return None
            found = value
    return found


def remove_trivial_phis(phis: Sequence[Instr], only_these: bool = False) -> bool:
    """Replaces those of `phis` that can take only one value, and then the phis that this makes trivial."""
    changed = False
    pending = list(phis)
    own = set(phis)
    while pending:
        phi = pending.pop()
        if phi.is_placed and (value := only_value(phi)):
            pending.extend(user for user in phi.users if user in own or (user.op is ops.PHI and not only_these))
            phi.replace_with(value)
            changed = True
    return changed
