"""The order of the passes."""

from __future__ import annotations

from collections.abc import Callable

from lanewise.ir.dominators import reverse_postorder
from lanewise.ir.instructions import Function
from lanewise.transforms.accumulators import drop_saturations
from lanewise.transforms.best_so_far import carry_best_elements
from lanewise.transforms.carrying import carry_stores
from lanewise.transforms.combine.combiner import combine
from lanewise.transforms.conversions import screen_conversions
from lanewise.transforms.dce import eliminate_dead_code
from lanewise.transforms.divisions import cheapen_divisions
from lanewise.transforms.fast_copy import add_fast_copies
from lanewise.transforms.guarding import rotate_loops
from lanewise.transforms.gvn import number_values
from lanewise.transforms.inlining import callees_first, inline_calls
from lanewise.transforms.interchange import interchange_loops
from lanewise.transforms.licm import hoist_invariants
from lanewise.transforms.narrow import narrow
from lanewise.transforms.predictability import mark_unpredictable
from lanewise.transforms.prove import prove
from lanewise.transforms.reassociation import shorten_recurrences
from lanewise.transforms.sccp import propagate_constants
from lanewise.transforms.simplifycfg import simplify_cfg
from lanewise.transforms.unrolling import unroll_short_loops

Pass = Callable[[Function], bool]

_CLEAN_UP = (propagate_constants, simplify_cfg, combine, number_values)


def optimize(function: Function, vectorize: Pass | None = None, check: bool = False) -> None:
    """Optimizes one function, whose callees should have had their turn. With `check`, verifies it after each pass."""
    run = _Runner(function, check)
    run(inline_calls, *_CLEAN_UP)
    while run(unroll_short_loops):
        run(*_CLEAN_UP)
    if run(prove):
        run(combine, simplify_cfg, combine, number_values)
    run(eliminate_dead_code)
    if run(interchange_loops, hoist_invariants, carry_stores, carry_best_elements):
        run(number_values, prove, simplify_cfg, combine)
    run(eliminate_dead_code)
    if run(drop_saturations):
        run(simplify_cfg, number_values, prove, combine)
    if run(narrow):  # the combiner would undo it
        run(number_values, hoist_invariants, eliminate_dead_code)
    if vectorize:
        if run(vectorize):
            run(number_values, hoist_invariants)
        run(cheapen_divisions, shorten_recurrences, add_fast_copies, rotate_loops)
        run(simplify_cfg, eliminate_dead_code, screen_conversions, mark_unpredictable)
    function.blocks = reverse_postorder(function)


def tidy(function: Function, check: bool = False) -> None:
    """Cleans up what the front end made, and leaves its loops as they are."""
    _Runner(function, check)(inline_calls, *_CLEAN_UP, eliminate_dead_code)


def optimize_callees(function: Function, check: bool = False) -> None:
    """Makes what `function` calls fit to be inlined. Their loops are vectorized later, where they end up."""
    for callee in callees_first([function])[:-1]:
        _Runner(callee, check)(inline_calls, simplify_cfg, combine)


class _Runner:
    """Runs passes in turn, and says whether any of them changed the function."""

    def __init__(self, function: Function, check: bool) -> None:
        self._function = function
        self._check = check

    def __call__(self, *passes: Pass) -> bool:
        changed = False
        for step in passes:
            changed |= combine(self._function, self._check) if step is combine else step(self._function)
            if self._check:
                self._verify(step)
        return changed

    def _verify(self, step: Pass) -> None:
        from lanewise.ir.verifier import VerifyError, verify

        try:
            verify(self._function)
        except VerifyError as error:
            error.add_note(f"after {getattr(step, '__name__', step)}")
            raise
