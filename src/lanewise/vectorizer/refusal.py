"""Why a loop stays scalar, in the words of its author."""

from __future__ import annotations

from lanewise.ir.instructions import Instr


class Refusal(Exception):
    """The loop can't be vectorized. The message gives the cause and, where there is one, the remedy."""


def at_line(instr: Instr) -> str:
    return f" on line {instr.loc.line}" if instr.loc and instr.loc.line else ""


def quoted(name: str, otherwise: str) -> str:
    """The source's name for a value, without the suffixes that passes add."""
    name = name.partition(".")[0]
    return f"`{name}`" if name and not name.isdigit() else otherwise
