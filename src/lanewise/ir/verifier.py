"""Checks that a function is well formed: its blocks, edges, phis, use lists, dominance and types."""

from __future__ import annotations

from collections import Counter

from lanewise.ir import ops
from lanewise.ir.dominators import Dominators
from lanewise.ir.instructions import Block, Function, Instr
from lanewise.ir.printer import local_names, print_instruction
from lanewise.ir.signatures import type_fault
from lanewise.ir.values import Local


class VerifyError(Exception):
    """`cause` says what is wrong, and `instr` is where, unless the fault is a whole block's."""

    def __init__(self, function: Function, cause: str, instr: Instr | None) -> None:
        super().__init__(cause)
        self.function = function
        self.cause = cause
        self.instr = instr

    def __str__(self) -> str:
        text = f"in @{self.function.name}: {self.cause}"
        try:
            return f"{text}\n  {print_instruction(self.instr)}" if self.instr else text
        except (AttributeError, IndexError, KeyError, TypeError, ValueError):  # too broken to print
            return f"{text}\n  {self.instr!r}"


def verify(function: Function) -> None:
    """Raises VerifyError at the first fault."""
    if function.blocks:
        _Verifier(function).run()


class _Verifier:
    def __init__(self, function: Function) -> None:
        self.function = function
        self.blocks = dict.fromkeys(function.blocks)
        self.position: dict[Local, int] = dict.fromkeys(function.arguments, -1)  # within its block

    def run(self) -> None:
        if len(self.blocks) != len(self.function.blocks):
            raise self._error("a block is listed twice")
        for block in self.blocks:
            self._check_placement(block)
        self._check_edges()
        self._check_use_lists()
        dominators = Dominators(self.function)
        for instr in self.function.instructions():
            if fault := type_fault(instr):
                raise self._error(fault, instr)
            if instr.op is ops.PHI:
                self._check_phi(instr)
            if instr.block in dominators.position:
                self._check_dominance(instr, dominators)

    def _error(self, cause: str, instr: Instr | None = None) -> VerifyError:
        return VerifyError(self.function, cause, instr)

    def _name(self, item: Local | Block) -> str:
        return local_names(self.function).get(item) or repr(item)

    def _check_placement(self, block: Block) -> None:
        if block.function is not self.function:
            raise self._error(f"block {self._name(block)} belongs to another function")
        if not block.is_finished:
            raise self._error(f"block {self._name(block)} has no terminator")
        for index, instr in enumerate(block.instructions):
            if not instr.is_placed or instr.block is not block or instr in self.position:
                raise self._error(f"{instr!r} is in block {self._name(block)}, but is also placed elsewhere")
            if (instr.op is ops.PHI) != (index < len(block.phis)):
                raise self._error("a block's phis must come first", instr)
            if instr.op.is_terminator != (instr is block.terminator):
                raise self._error("a block must have one terminator, at its end", instr)
            self.position[instr] = index

    def _check_edges(self) -> None:
        sources: dict[Block, Counter[Block]] = {block: Counter() for block in self.blocks}
        for block in self.blocks:
            for target in block.successors:
                if target not in sources:
                    raise self._error(f"{target!r} is not in this function", block.terminator)
                if target is self.function.entry:
                    raise self._error("no branch may go to the entry block", block.terminator)
                sources[target][block] += 1
        for block in self.blocks:
            if block.predecessors != dict(sources[block]):
                raise self._error(f"the predecessors of {self._name(block)} don't match the branches to it")

    def _check_use_lists(self) -> None:
        users: dict[Local, dict[Instr, int]] = {value: {} for value in self.position}
        for instr in self.function.instructions():
            for operand in instr.operands:
                if isinstance(operand, Local):
                    if operand not in users:
                        raise self._error(f"the operand {operand!r} is not in this function", instr)
                    users[operand][instr] = users[operand].get(instr, 0) + 1
        for value, expected in users.items():
            if value.users != expected:
                odd = next(user for user in value.users | expected if value.users.get(user) != expected.get(user))
                raise self._error(f"the use list of {self._name(value)} is wrong about {odd!r}")

    def _check_phi(self, phi: Instr) -> None:
        entries = Counter(phi.targets)
        for source, count in entries.items():
            if source not in phi.block.predecessors:
                raise self._error(f"the phi has an entry for {self._name(source)}, which is not a predecessor", phi)
            if count > 1:
                raise self._error(f"the phi has {count} entries for {self._name(source)}", phi)
        for source in phi.block.predecessors:
            if source not in entries:
                raise self._error(f"the phi has no entry for the predecessor {self._name(source)}", phi)

    def _check_dominance(self, instr: Instr, dominators: Dominators) -> None:
        for index, operand in enumerate(instr.operands):
            if not isinstance(operand, Instr):
                continue
            # A phi uses its operand at the end of the predecessor.
            user = instr.targets[index].terminator if instr.op is ops.PHI else instr
            if user.block not in dominators.position:
                continue
            if operand.block is user.block:
                dominates = self.position[operand] < self.position[user]
            else:
                dominates = operand.block in dominators.position and dominators.dominates(operand.block, user.block)
            if not dominates:
                raise self._error(f"the definition of {self._name(operand)} doesn't dominate this use", instr)
