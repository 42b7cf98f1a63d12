"""What LLVM text says about calls, loops, variables and functions, beyond the instructions themselves."""

from __future__ import annotations

from typing import NamedTuple

from lanewise.ir.instructions import Block, Function, Instr, Location, Site
from lanewise.ir.types import Type
from lanewise.ir.values import Value

# Names that the front end writes and a back end reads.
PRINT = "lanewise_output_print"  # (description, values): may fail, with Python's exception set
RECURSIVE = '"recursive"'  # the attribute of each function that may call itself
CELL = ":cell"  # ends the name of an argument that is the memory for an assigned field
ARRAY_CELL = f":array{CELL}"  # and of one whose first word is the address of an array
# The site of every allocation of an array.
NO_ROOM_FOR_ARRAY = Site("MemoryError", "Unable to allocate {0} bytes for an array")


class CallSite(NamedTuple):
    """The `attr` of a call that was read from text. A call that the builder made has None."""

    marker: str = ""  # `tail` or `notail`
    qualifiers: str = ""  # the calling convention and the result's attributes
    fixed_parameters: tuple[Type, ...] | None = None  # if the callee is variadic
    argument_attributes: tuple[tuple[str, ...], ...] = ()  # one entry for each argument
    attributes: tuple[str, ...] = ()  # such as `cold`
    bundles: tuple[tuple[str, int], ...] = ()  # each tag, and how many of the operands after the arguments it has


class LoopHints(NamedTuple):
    """A loop's metadata. A count of 0 leaves the choice to the vectorizer."""

    properties: tuple[tuple[str, str], ...] = ()  # each one's name ("" for a source location) and text
    vectorize: bool | None = None
    width: int = 0
    interleave: int = 0


class DebugRecord(NamedTuple):
    """Says where a source variable is. It doesn't count as a use of its values, so it never changes the code."""

    kind: str  # declare, value, assign or label
    pieces: tuple[str | Value, ...]  # its text, with the local values that it names


class Verbatim(NamedTuple):
    """The text of a function that uses something we don't model. To passes, that function is a declaration."""

    text: str
    reason: str
    loc: Location


def hints_of(header: Block) -> LoopHints:
    return (header.origin and header.origin.hints) or LoopHints()


def mark_vectorized(header: Block) -> None:
    """Tells vectorizers that run later, LLVM's or ours, to leave the loop alone."""
    spent = ("llvm.loop.vectorize.", "llvm.loop.interleave.", "llvm.loop.isvectorized")
    kept = [(name, text) for name, text in hints_of(header).properties if not name.startswith(spent)]
    done = ("llvm.loop.isvectorized", '!{!"llvm.loop.isvectorized", i32 1}')
    hints = LoopHints((*kept, done), vectorize=False, width=1, interleave=1)
    header.origin = (header.origin or Location("", 0))._replace(hints=hints)


def forget_moved_variables(function: Function) -> None:
    """Passes don't update debug records, so after a change only those of variables that stay in memory are true.

    A debugger shows the others as optimized out, which is better than a wrong value.
    """
    kept = [
        record
        for records in function.debug_records.values()
        for record in records
        if record.kind == "declare" and all(map(_is_fixed_address, record.pieces))
    ]
    function.debug_records = {function.entry.terminator: kept} if kept else {}


def _is_fixed_address(piece: str | Value) -> bool:
    return not isinstance(piece, Instr) or (piece.is_placed and piece.block is piece.block.function.entry)
