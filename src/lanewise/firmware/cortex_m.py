"""The order of the passes for Cortex-M processors, which have 32-bit registers and DSP instructions."""

from __future__ import annotations

from contextlib import suppress

from lanewise.analysis.loops import Loop
from lanewise.firmware.delay_lines import pack_delay_lines
from lanewise.firmware.dot_products import products_in, stages_for, take_in_chunks
from lanewise.firmware.shortening import shorten
from lanewise.fixed.lowering import lower_idioms
from lanewise.ir import ops
from lanewise.ir.annotations import mark_vectorized
from lanewise.ir.builder import Builder
from lanewise.ir.instructions import Function, Instr
from lanewise.ir.values import Argument, ConstInt, Value
from lanewise.optimizer import optimize
from lanewise.targets.target import Target
from lanewise.transforms.accumulators import drop_saturations
from lanewise.transforms.dce import eliminate_dead_code
from lanewise.transforms.guarding import rotate_loops
from lanewise.transforms.gvn import number_values
from lanewise.transforms.legalize.expansions import expand
from lanewise.transforms.licm import hoist_invariants
from lanewise.transforms.loop_form import simple_loops
from lanewise.transforms.simplifycfg import simplify_cfg
from lanewise.vectorizer.execute import execute
from lanewise.vectorizer.lanes import Width
from lanewise.vectorizer.nest import Facts, Nest
from lanewise.vectorizer.plan import make_plan
from lanewise.vectorizer.refusal import Refusal
from lanewise.vectorizer.widths import Stage

_OUTPUTS_AT_ONCE = {32: 4, 64: 3}  # by the bits of a sum; more would leave too few registers for the operands
_USUAL_TRIPS = 32.0
_NEVER_POISON = (ops.ADD, ops.SUB, ops.MUL, ops.AND, ops.OR, ops.ICMP, ops.SMIN, ops.SMAX, ops.SELECT, ops.SEXT)


def optimize_for_cortex_m(function: Function, target: Target, simd: bool, has_helium: bool) -> None:
    drop_saturations(function)
    _thaw(function)
    optimize(function)
    lower_idioms(function)
    if simd:
        _jam_sums(function, target)
        _clean_up(function)
        for loop in simple_loops(function)[1].all:
            if (products := products_in(loop)) and take_in_chunks(loop, products, stages_for(products, has_helium)):
                mark_vectorized(loop.header)
        for loop in simple_loops(function)[1].all:
            pack_delay_lines(loop)
        _clean_up(function)
    _avoid_newest_library(function)
    shorten(function)
    rotate_loops(function)
    _clean_up(function)


def _clean_up(function: Function) -> None:
    _thaw(function)
    for step in (number_values, hoist_invariants, simplify_cfg, eliminate_dead_code):
        step(function)


def _avoid_newest_library(function: Function) -> None:
    """Where the FPU lacks these ops, LLVM would call functions of C23, which newlib doesn't have."""
    expand(function, keep=lambda instr: instr.op not in (ops.MINIMUM, ops.MAXIMUM, ops.MINIMUMNUM, ops.MAXIMUMNUM))
    for instr in [instr for instr in function.instructions() if instr.op is ops.ROUNDEVEN and not instr.type.lanes]:
        assert function.module is not None
        rint = function.module.declare(f"llvm.rint.f{instr.type.bits}", instr.type, [instr.type], pure=True)
        instr.replace_with(Builder.ahead_of(instr).call(instr.type, rint, *instr.operands))


def _jam_sums(function: Function, target: Target) -> None:
    """The vectorizer, at one lane, frees a sum's loop of its checks, and makes neighbouring outputs share its loads."""
    dominators, loops = simple_loops(function)
    facts, plans = Facts(function, dominators, loops, target), []
    for loop in loops.all:
        if parts := _parts(loop):
            with suppress(Refusal):
                plans.append((make_plan(Nest(facts, loop), lambda _: _USUAL_TRIPS), parts))
    for plan, parts in plans:
        if parts <= plan.nest.stretch.widest:
            execute(plan, [Stage(Width(target, 1, parts), parts)], _USUAL_TRIPS)


def _parts(loop: Loop) -> int:
    """How many of its trips to run side by side; 0 to leave it."""
    if len(loop.children) == 1:
        products = products_in(loop.children[0])
        return _OUTPUTS_AT_ONCE[products[0].total.type.bits] if len(products) == 1 else 0
    return int(bool(products_in(loop)) and any(instr.op.checks for instr in loop.instructions()))


def _thaw(function: Function) -> None:
    """Range analysis can't see through a `freeze`, and a formula of the arguments needs none."""
    for instr in [instr for instr in function.instructions() if instr.op is ops.FREEZE]:
        formula: list[Value] = [instr.operands[0]]
        for value in formula:  # the list grows
            if isinstance(value, Instr) and value.op in _NEVER_POISON:
                formula += [operand for operand in value.operands if operand not in formula]
            elif not isinstance(value, Argument | ConstInt):
                break
        else:
            for value in formula:
                if isinstance(value, Instr):
                    value.flags = 0
            instr.replace_with(formula[0])
