"""The passes ahead of the C emitter. They remove checks, and leave loops and their contents where the user put them."""

from __future__ import annotations

from collections.abc import Mapping

from lanewise.analysis.alias import address_of
from lanewise.analysis.inductions import exit_test
from lanewise.backends.c.memory import Place, index_accesses
from lanewise.backends.c.operations import NATIVE
from lanewise.backends.c.unpacking import unpack
from lanewise.fixed.lowering import lower_idioms
from lanewise.ir import ops
from lanewise.ir.instructions import Function, Instr
from lanewise.ir.values import Value
from lanewise.optimizer import tidy
from lanewise.transforms.cloning import clone
from lanewise.transforms.dce import eliminate_dead_code
from lanewise.transforms.gvn import number_values
from lanewise.transforms.legalize.driver import legalize
from lanewise.transforms.legalize.expansions import signed_overflow
from lanewise.transforms.legalize.terms import Terms
from lanewise.transforms.loop_form import simple_loops
from lanewise.transforms.prove import prove
from lanewise.transforms.sccp import propagate_constants
from lanewise.transforms.simplifycfg import simplify_cfg

_MACHINE_BITS = (8, 16, 32, 64)
_ADDRESSING = (ops.GEP, ops.ADD, ops.SUB, ops.MUL, ops.SHL)


def prepare(function: Function, places: Mapping[Value, Place]) -> None:
    tidy(function)
    prove(function)
    index_accesses(function, places)
    for instr in list(function.instructions()):
        if instr.op.checks:
            _simplify_check(Terms.ahead_of(instr), instr)
    for _ in range(2):  # tidying forwards stores to loads, which brings more packing and unpacking together
        unpack(function)
        eliminate_dead_code(function)
        tidy(function)
    lower_idioms(function)
    legalize(function, keep=lambda instr: instr.op in NATIVE and instr.type.bits in _MACHINE_BITS)
    for step in (propagate_constants, simplify_cfg, number_values, eliminate_dead_code):
        step(function)
    _drop_promises(function, _separate_steps(function))
    eliminate_dead_code(function)


def _simplify_check(code: Terms, check: Instr) -> None:
    """A status has no room for the values of a message."""
    if check.op is ops.CHECK:
        check.set_operands(check.operands[:1])
    elif check.op is ops.SUBSCRIPT:
        index, extent = check.operands
        position = code.select(code.test("slt", index, 0), code.op(ops.ADD, index, extent), index)
        code.check(code.test("ult", position, extent), check.attr)
        check.replace_with(position)
    elif check.type.bits not in (32, 64):
        result, overflows = signed_overflow(code, ops.UNCHECKED[check.op], *check.operands)
        code.check(code.invert(overflows), check.attr)
        check.replace_with(result)


def _separate_steps(function: Function) -> list[Instr]:
    """Gives each loop's counter a step of its own, at the end of the trip, where a `for` statement can take it."""
    steps = []
    for loop in simple_loops(function)[1].all:
        if (test := exit_test(loop)) and not (update := test.induction.update).op.checks:
            step = loop.latches[0].insert(clone(update, {}))
            step.loc = loop.header.origin
            test.induction.phi.replace_operand(update, step)
            steps.append(step)
    return steps


def _drop_promises(function: Function, steps: list[Instr]) -> None:
    """An instruction that is run ahead of its condition may overflow, harmlessly in the IR but not in C.

    So a flag stays only where its value is sure to decide a branch or an address. The emitter proves the rest afresh.
    """
    sure = set(steps)
    for block in function.blocks:
        wanted: set[Value] = set()
        for instr in reversed(block.body):
            if instr.op.checks:
                wanted.clear()
            elif address := address_of(instr):
                wanted.add(address)
            elif instr in wanted and instr.op in _ADDRESSING:
                sure.add(instr)
                wanted.update(instr.operands)
    for instr in function.instructions():
        if instr not in sure:
            instr.flags = 0
