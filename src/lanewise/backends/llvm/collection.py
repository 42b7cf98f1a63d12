"""Keeps memory flat in loops that allocate: each allocation there first frees or reuses what is out of reach."""

from __future__ import annotations

from lanewise.analysis.loops import Loops
from lanewise.backends.llvm.frame import COLLECT, WORD
from lanewise.ir import ops
from lanewise.ir.annotations import ARRAY_CELL, NO_ROOM_FOR_ARRAY, RECURSIVE
from lanewise.ir.builder import Builder, i64
from lanewise.ir.dominators import Dominators
from lanewise.ir.instructions import Block, Function, Instr, Module
from lanewise.ir.types import I64, PTR, VOID, array
from lanewise.ir.values import Value, null

# An address computed from one of these may stray outside its block, so it is they that say which blocks are in use.
_ROOTS = (ops.ALLOCATE, ops.PHI, ops.SELECT, ops.LOAD)


def collect_in_loops(module: Module, function: Function, frame: Value) -> None:
    dominators = Dominators(function)
    is_recursive = RECURSIVE in function.attributes
    repeated = function.blocks if is_recursive else Loops(dominators).innermost
    # A list that is passed in keeps the block of its items.
    passed = [each for each in function.arguments if each.type is PTR and not each.noalias and each is not frame]
    live: dict[Instr, list[Value]] = {
        instr: [*passed] for block in repeated for instr in block.body if may_allocate(instr)
    }
    if not live:
        return
    position = {instr: index for block in function.blocks for index, instr in enumerate(block.instructions)}
    for root in position:
        if root.op in _ROOTS and root.type is PTR:
            ends = _live_until(root, position)
            for allocation, roots in live.items():
                defined = root.block is not allocation.block or position[root] < position[allocation]
                if defined and position[allocation] <= ends.get(allocation.block, -1):
                    roots.append(root)

    entry = Builder(function.entry, before=function.entry.instructions[0])
    cells = [each for each in function.arguments if each.name.endswith(ARRAY_CELL)]
    pointers = entry.alloca(array(PTR, len(cells) + max(map(len, live.values()))), WORD)
    collect = module.declare(COLLECT, VOID, (PTR, PTR, I64, PTR, I64))
    oldest = entry.load(PTR, frame, WORD) if is_recursive else null()  # only its callers know which of theirs they need
    for allocation, roots in live.items():
        builder = Builder.ahead_of(allocation)
        roots += [builder.load(PTR, cell, WORD) for cell in cells]
        for index, pointer in enumerate(roots):
            builder.store(pointer, builder.gep(PTR, pointers, i64(index)), WORD)
        # A list's header isn't reused, since it would keep the items of the list that it was before.
        wanted = allocation.operands[0] if allocation.attr == NO_ROOM_FOR_ARRAY else i64(-1)
        builder.call(VOID, collect, frame, pointers, i64(len(roots)), oldest, wanted)


def may_allocate(instr: Instr) -> bool:
    return instr.op is ops.ALLOCATE or (instr.callee is not None and RECURSIVE in instr.callee.attributes)


def _live_until(root: Instr, position: dict[Instr, int]) -> dict[Block, int]:
    """For each block where `root` or an address computed from it is live, the position of the last need for it."""
    ends: dict[Block, int] = {}
    block_end = len(position)
    needs: list[tuple[Block, int]] = []
    derived, seen = [root], {root}
    while derived:
        value = derived.pop()
        for user in value.users:
            if user.op is ops.PHI:
                incoming = zip(user.operands, user.targets, strict=True)
                needs += [(source, block_end) for operand, source in incoming if operand is value]
            else:
                needs.append((user.block, position[user]))
                if user.type.scalar is PTR and user not in seen:
                    seen.add(user)
                    derived.append(user)
    while needs:
        block, end = needs.pop()
        if block not in ends and block is not root.block:
            needs += [(source, block_end) for source in block.predecessors]
        ends[block] = max(end, ends.get(block, 0))
    return ends
