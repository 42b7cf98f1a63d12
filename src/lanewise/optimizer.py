"""The order of the passes. Those that only some functions need are imported when one does, for a quick first call."""

from __future__ import annotations

from collections.abc import Callable

from lanewise.analysis.loops import Loop, Loops
from lanewise.ir.annotations import CELL
from lanewise.ir.dominators import Dominators, reverse_postorder
from lanewise.ir.instructions import Function
from lanewise.transforms.accumulators import drop_saturations
from lanewise.transforms.best_so_far import carry_best_elements
from lanewise.transforms.carrying import carry_stores
from lanewise.transforms.combine.combiner import combine
from lanewise.transforms.dce import eliminate_dead_code
from lanewise.transforms.gvn import number_values
from lanewise.transforms.licm import hoist_invariants
from lanewise.transforms.loop_form import is_vectorized
from lanewise.transforms.narrow import narrow
from lanewise.transforms.prove import prove
from lanewise.transforms.sccp import propagate_constants
from lanewise.transforms.simplifycfg import simplify_cfg

Pass = Callable[[Function], bool]
AfterPass = Callable[[Function, Pass], None]

_CLEAN_UP = (propagate_constants, simplify_cfg, combine, number_values)


def optimize(
    function: Function, vectorize: Pass | None = None, check: bool = False, after_pass: AfterPass | None = None
) -> None:
    """Optimizes one function, whose callees should have had their turn. With `check`, verifies it after each pass.

    Without `vectorize`, loops keep their test at the top and their one copy, for back ends that want structure.
    """
    run = _Runner(function, check, after_pass)
    run(_inline_calls, *_CLEAN_UP)
    while run(_unroll_short_loops):
        run(*_CLEAN_UP)
    if run(prove):
        run(combine, simplify_cfg, combine, number_values)
    run(eliminate_dead_code)
    if run(_interchange_loops, hoist_invariants, carry_stores, carry_best_elements):
        run(number_values, prove, simplify_cfg, combine, eliminate_dead_code)
    if run(drop_saturations):
        run(simplify_cfg, number_values, prove, combine)
    if run(narrow):  # the combiner would undo it, so it doesn't run again
        run(number_values, hoist_invariants, eliminate_dead_code)
    if vectorize:
        if run(vectorize):
            run(number_values, hoist_invariants, simplify_cfg, eliminate_dead_code)
        run(*_passes_for_scalar_loops(function))
    function.blocks = reverse_postorder(function)


def tidy(function: Function, check: bool = False) -> None:
    """Cleans up what the front end made, and leaves its loops as they are."""
    _Runner(function, check)(_inline_calls, *_CLEAN_UP, eliminate_dead_code)


def _passes_for_scalar_loops(function: Function) -> tuple[Pass, ...]:
    if all(map(is_vectorized, _loops(function))):
        return ()
    from lanewise.transforms.conversions import screen_conversions
    from lanewise.transforms.divisions import cheapen_divisions
    from lanewise.transforms.fast_copy import add_fast_copies
    from lanewise.transforms.guarding import rotate_loops
    from lanewise.transforms.predictability import mark_unpredictable
    from lanewise.transforms.reassociation import shorten_recurrences

    reshaping: tuple[Pass, ...] = cheapen_divisions, shorten_recurrences, add_fast_copies, rotate_loops
    if any(argument.name.endswith(CELL) for argument in function.arguments):
        reshaping += (hoist_invariants,)  # a copy without checks can store its fields once, at its end
    return *reshaping, simplify_cfg, eliminate_dead_code, screen_conversions, mark_unpredictable


def _inline_calls(function: Function) -> bool:
    if not any(instr.callee and instr.callee.blocks for block in function.blocks for instr in block.body):
        return False
    from lanewise.transforms.inlining import inline_calls

    return inline_calls(function)


def _unroll_short_loops(function: Function) -> bool:
    if not any(loop.parent for loop in _loops(function)):
        return False
    from lanewise.transforms.unrolling import unroll_short_loops

    return unroll_short_loops(function)


def _interchange_loops(function: Function) -> bool:
    if not any(loop.parent for loop in _loops(function)):
        return False
    from lanewise.transforms.interchange import interchange_loops

    return interchange_loops(function)


def _loops(function: Function) -> list[Loop]:
    return Loops(Dominators(function)).all


class _Runner:
    """Runs passes in turn, and says whether any of them changed the function."""

    def __init__(self, function: Function, check: bool, after_pass: AfterPass | None = None) -> None:
        self._function = function
        self._check = check
        self._after_pass = after_pass

    def __call__(self, *passes: Pass) -> bool:
        changed = False
        for step in passes:
            changed |= combine(self._function, self._check) if step is combine else step(self._function)
            if self._check:
                self._verify(step)
            if self._after_pass:
                self._after_pass(self._function, step)
        return changed

    def _verify(self, step: Pass) -> None:
        from lanewise.ir.verifier import VerifyError, verify

        try:
            verify(self._function)
        except VerifyError as error:
            error.add_note(f"after {getattr(step, '__name__', step)}")
            raise
