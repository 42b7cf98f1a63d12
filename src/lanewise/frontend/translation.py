"""What the front end hands over: a function in the IR, and how to call it.

The function returns void. Its IR arguments are the parts of each Python argument, then those of each capture that is
passed, then any cells, then a pointer to the memory for the result. The parts of a value depend on its kind:

    ScalarKind, FixedKind  one number of `kind.bits` bits
    ArrayKind              the address of the first element; an i64 extent per axis; then, if the layout is "strided",
                           an i64 stride in bytes per axis
    TupleKind              the parts of each item in turn
    RecordKind             the parts of each field in turn
    ListKind               the address of a header, which `list_layout` describes
    ConstantKind           none
    OptionalKind           an i1, false for None, then the parts of the value (results only)

The result's parts are stored one after another, each in a slot of a multiple of 8 bytes, with an i1 stored as an i8. An
array in a result always has the layout "strided". If it has no elements, its address may lie outside of its owner.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from lanewise.frontend.paths import Path
    from lanewise.ir.instructions import Function, Location, Module, Site
    from lanewise.ir.values import Argument
    from lanewise.numeric.kinds import Kind, ListKind, ScalarKind

RECURSION_LIMIT = "recursion.limit"  # a variable that a caller may set to Python's limit


class Capture:
    """A value that the kernel read from outside, which must be guarded on each call.

    If `kind` is None the value was compiled in, and must still be the same. Otherwise it is passed as hidden arguments,
    and must still be of that kind.
    """

    __slots__ = ("kind", "path", "value")

    def __init__(self, path: Path, value: object, kind: Kind | None) -> None:
        self.path = path
        self.value = value
        self.kind = kind


class Cell:
    """The memory for a field that the kernel assigns, laid out as a result of `kind`, with one more word for an array.

    Instances are numbered in the order of their parts. The last cell is followed by the address of a byte, which the
    kernel sets once it has filled them all with the fields' first values.
    """

    __slots__ = ("address", "field", "instance", "kind")

    def __init__(self, instance: int, field: str, kind: Kind, address: Argument) -> None:
        self.instance = instance
        self.field = field
        self.kind = kind
        self.address = address


class SourceLoop:
    """A `for` or `while` of the user's. Each IR loop made from it has `origin` on its header."""

    __slots__ = ("origin", "parallel")

    def __init__(self, origin: Location, parallel: bool = False) -> None:
        self.origin = origin
        self.parallel = parallel  # it runs over `lw.prange`


class Translation:
    __slots__ = (
        "callees",
        "captures",
        "cells",
        "function",
        "lists",
        "loops",
        "module",
        "raises",
        "result",
        "stored",
        "unused_fields",
        "warnings",
        "written",
    )

    def __init__(
        self,
        module: Module,
        function: Function,
        result: Kind,
        captures: list[Capture],
        written: list[bool],
        loops: list[SourceLoop],
        raises: dict[Site, Path | None],
        warnings: list[tuple[str, str, int]],
    ) -> None:
        self.module = module
        self.function = function
        self.result = result
        self.captures = captures
        # For each array among the IR arguments, in their order: whether the kernel may store to it.
        self.written = written
        # The kernel's own loops in source order, then those of the functions that it calls.
        self.loops = loops
        # The sites of the user's `raise` and `assert`, whose messages must stay as they are (an empty one means no
        # arguments), with the path to the exception's class unless it is a builtin.
        self.raises = raises
        # Each WrapWarning's message, file and line.
        self.warnings = warnings
        # For each array among the IR arguments: the kinds of the numbers that the source assigns to its elements.
        self.stored: list[list[ScalarKind]] = []
        # The recursive functions, which return void and may raise, as the kernel does.
        self.callees: list[Function] = []
        # For each list among the IR arguments: its kind once the kernel has stored to it.
        self.lists: list[ListKind] = []
        self.cells: list[Cell] = []
        # Each by its instance's number and its name.
        self.unused_fields: set[tuple[int, str]] = set()
