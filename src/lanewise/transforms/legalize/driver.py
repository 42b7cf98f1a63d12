"""The order of the legalizing passes."""

from __future__ import annotations

from collections.abc import Callable

from lanewise.ir.instructions import Function, Instr
from lanewise.transforms.dce import eliminate_dead_code
from lanewise.transforms.inlining import inline_calls
from lanewise.transforms.legalize.expansions import expand
from lanewise.transforms.legalize.widths import promote_odd_widths, split_wide_integers


def legalize(function: Function, keep: Callable[[Instr], bool] | None = None) -> None:
    """Leaves integers of 1, 8, 16, 32 and 64 bits, and none of the ops that `expansions` lists, but those to `keep`.

    The idioms must have been lowered. Vectors stay, and so do the types of arguments and results.
    """
    if expand(function, keep):
        inline_calls(function)
    promote_odd_widths(function)
    split_wide_integers(function)
    expand(function, keep)
    eliminate_dead_code(function)
