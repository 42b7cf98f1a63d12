"""Control-flow clean-up: folds branches, merges and bypasses blocks, and turns small branches into plain code."""

from __future__ import annotations

from lanewise.analysis.loops import Loops
from lanewise.ir import ops
from lanewise.ir.dominators import Dominators
from lanewise.ir.instructions import Block, Function, Instr
from lanewise.ir.values import TRUE, ConstInt, Value
from lanewise.semantics.folder import fold
from lanewise.transforms.edges import (
    drop_empty_blocks,
    empty_blocks,
    forget_edge,
    hand_over,
    jump_instead,
    remove_trivial_phis,
    remove_unreachable_blocks,
    taken_target,
)
from lanewise.transforms.flattening import branch_to_check, branch_to_select, merge_conditions

_FEW_ARMS = 8


def simplify_cfg(function: Function) -> bool:
    changed = False
    while True:
        dominators = Dominators(function)
        if len(dominators.order) < len(function.blocks):
            changed |= remove_unreachable_blocks(function)
        if not _Sweep(dominators).run(function):
            return changed
        changed = True


class _Sweep:
    """One visit to each block. A block that goes is left unfinished, and dropped from the function at the end."""

    __slots__ = ("_cycle_heads", "_loops", "_order")

    def __init__(self, dominators: Dominators) -> None:
        self._order = dominators.order
        self._loops = Loops(dominators)
        position = dominators.position
        self._cycle_heads = {
            target for block in self._order for target in block.successors if position[target] <= position[block]
        }

    def run(self, function: Function) -> bool:
        changed = False
        reached = {function.entry}
        for block in self._order:
            if not block.is_finished:
                continue
            if not block.predecessors and block is not function.entry:
                empty_blocks([block])
                changed = True
                continue
            if block is not function.entry and reached.isdisjoint(block.predecessors):
                changed = True  # a cycle that has been cut off, where a value could come to be its own operand
                continue
            reached.add(block)
            changed |= remove_trivial_phis(block.phis)
            while block.is_finished and self._improve(block):
                changed = True
        drop_empty_blocks(function)
        return changed

    def _improve(self, block: Block) -> bool:
        op = block.terminator.op
        if op is ops.JUMP:
            return self._absorb_successor(block) or self._bypass_chain(block)
        if op is ops.SWITCH:
            return _fold_branch(block)
        return op is ops.BRANCH and (
            _fold_branch(block)
            or _drop_negation(block.terminator)
            or branch_to_check(block)
            or self._thread(block)
            or branch_to_select(block, self._awaits_threading)
            or (not self._leaves_loop(block) and merge_conditions(block, self._leaves_loop))
        )

    def _leaves_loop(self, block: Block) -> bool:
        loop = self._loops.innermost.get(block)
        return loop is not None and any(target not in loop.blocks for target in block.successors)

    def _awaits_threading(self, join: Block) -> bool:
        """A select ahead of such a join would fuse a loop's exits, and hide the one that counts its trips."""
        return self._leaves_loop(join) and self._is_threadable(join)

    def _absorb_successor(self, block: Block) -> bool:
        successor = block.successors[0]
        if len(successor.predecessors) > 1 or successor is block:
            return False
        for phi in list(successor.phis):
            phi.replace_with(phi.operands[0])
        block.terminator.erase()
        hand_over(successor.body, successor, block)
        return True

    def _bypass_chain(self, block: Block) -> bool:
        """From its far end, or the arms of a long `elif` chain would each be sent on once for every join."""
        chain = [block]
        while len(block.predecessors) > _FEW_ARMS and block.is_empty:
            following = chain[-1].successors[0]
            if not (following.is_empty and following.terminator.op is ops.JUMP and self._is_forward(block, following)):
                break
            chain.append(following)
        bypassed = [link for link in reversed(chain) if self._bypass(link)]
        return bool(bypassed)

    def _bypass(self, block: Block) -> bool:
        """Sends the predecessors of an empty block straight to its successor. Preheaders and latches stay."""
        target = block.successors[0]
        if not block.is_empty or not block.predecessors or not self._is_forward(block, target):
            return False
        if not _phis_stay_near(block) or not all(_can_reroute(source, block, target) for source in block.predecessors):
            return False
        for source in list(block.predecessors):
            _reroute(source, block, target)
        empty_blocks([block])
        return True

    def _is_forward(self, block: Block, target: Block) -> bool:
        """Whether going around `block` leaves the ways into cycles as they are."""
        return target is not block and block not in self._cycle_heads and target not in self._cycle_heads

    def _is_threadable(self, block: Block) -> bool:
        """Whether the block does nothing but branch on one of its phis, or on how that compares with a constant."""
        if not block.phis or block.terminator.op is not ops.BRANCH or block in self._cycle_heads:
            return False
        condition = block.terminator.operands[0]
        if not block.is_empty:
            only = block.body
            if only != [condition] or only[0].op is not ops.ICMP or len(only[0].users) > 1:
                return False
            condition = only[0].operands[0]
        return condition in block.phis and _phis_stay_near(block)

    def _thread(self, block: Block) -> bool:
        """Sends each predecessor for which the block's branch is decided straight to where it would go."""
        if not self._is_threadable(block):
            return False
        changed = False
        for source in list(block.predecessors):
            outcome = _outcome(block, source)
            if len(block.predecessors) > 1 and isinstance(outcome, ConstInt):
                target = taken_target(block.terminator, outcome)
                if self._is_forward(block, target) and _can_reroute(source, block, target):
                    _reroute(source, block, target)
                    changed = True
        if changed:
            remove_trivial_phis(block.phis)
        return changed


def _fold_branch(block: Block) -> bool:
    terminator = block.terminator
    condition = terminator.operands[0]
    if isinstance(condition, ConstInt):
        jump_instead(block, taken_target(terminator, condition))
        return True
    live = [target for target in dict.fromkeys(terminator.targets) if not _is_dead_end(target)]
    if len(live) > 1:
        return False
    jump_instead(block, (live or terminator.targets)[0])
    return True


def _is_dead_end(block: Block) -> bool:
    return block.terminator.op is ops.UNREACHABLE and block.is_empty


def _drop_negation(branch: Instr) -> bool:
    negation = branch.operands[0]
    if not isinstance(negation, Instr) or negation.op is not ops.XOR or negation.operands[1] is not TRUE:
        return False
    branch.set_operand(0, negation.operands[0])
    branch.targets.reverse()
    branch.weights = branch.weights and branch.weights[::-1]
    if not negation.users:
        negation.erase()
    return True


def _phis_stay_near(block: Block) -> bool:
    """Whether the block's phis are used only in its body, and by the phis of its successors on its own edges."""
    for phi in block.phis:
        for user, uses in phi.users.items():
            if user.op is not ops.PHI:
                if user.block is not block:
                    return False
            elif uses > 1 or block not in user.targets or user.incoming(block) is not phi:
                return False
    return True


def _passed_on(phi: Instr, source: Block, middle: Block) -> Value:
    """What `phi` receives when `source` reaches it through `middle`."""
    return _arriving(phi.incoming(middle), source, middle)


def _arriving(value: Value, source: Block, block: Block) -> Value:
    return value.incoming(source) if isinstance(value, Instr) and value in block.phis else value


def _can_reroute(source: Block, middle: Block, target: Block) -> bool:
    if source not in target.predecessors:
        return True
    return all(phi.incoming(source) is _passed_on(phi, source, middle) for phi in target.phis)


def _reroute(source: Block, middle: Block, target: Block) -> None:
    if source not in target.predecessors:
        for phi in target.phis:
            phi.add_incoming(_passed_on(phi, source, middle), source)
    forget_edge(source, middle)
    source.retarget(middle, target)


def _outcome(block: Block, source: Block) -> Value | None:
    """The condition of a threadable block's branch, when it is entered from `source`."""
    if block.is_empty:
        return _arriving(block.terminator.operands[0], source, block)
    comparison = block.body[0]
    operands = [_arriving(operand, source, block) for operand in comparison.operands]
    return fold(ops.ICMP, comparison.type, operands, comparison.flags, comparison.attr)
