"""The builder that every part of the front end emits through. It also knows where in the user's source we are."""

from __future__ import annotations

import ast
from collections.abc import Callable, Container, Hashable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, NoReturn

from lanewise.errors import CompileError
from lanewise.frontend.syntax import Syntax
from lanewise.frontend.translation import SourceLoop
from lanewise.ir import ops
from lanewise.ir import values as ir
from lanewise.ir.builder import Builder
from lanewise.ir.instructions import Block, Location, Module, Site
from lanewise.ir.types import array
from lanewise.limits import MOST_OPERATIONS

if TYPE_CHECKING:
    from lanewise.frontend.list_contents import Contents
    from lanewise.frontend.observer import Observer
    from lanewise.frontend.paths import Path
    from lanewise.frontend.values import Value

Setting = tuple[Syntax, ast.expr | ast.stmt, Location | None, bool, int]


class Diverged(Exception):
    """Control doesn't get past this point: it has raised, returned, or left a loop's body."""


class NeededAtOnce(Exception):
    """An array expression can't wait to be computed after all, so the kernel must be translated again."""

    def __init__(self, node: ast.AST) -> None:
        self.node = node


class TranslateAgain(Exception):
    """Something has been learned about a list or a field that the code emitted so far doesn't allow for."""


class Emitter(Builder):
    __slots__ = (
        *("branch_weights", "float_flags", "has_fma", "has_numpy", "in_library", "module", "node", "syntax"),
        *(
            "callers",
            "calls_math",
            "eager",
            "lists",
            "loops",
            "observer",
            "operations",
            "raises",
            "store_count",
            "stored",
            "warnings",
        ),
    )

    def __init__(self, module: Module, block: Block, syntax: Syntax, has_fma: bool) -> None:
        super().__init__(block)
        self.module = module
        self.has_fma = has_fma
        self.calls_math = False  # whether exp, sin and their like stay functions, for the reader of the code
        self.has_numpy = False  # whether the code can call NumPy's own routines
        self.float_flags = 0  # what `fastmath` allows here
        self.in_library = False  # while true, errors and locations point at the user's call
        self.branch_weights: dict[ir.Value, tuple[int, int]] = {}  # for conditions that the library can foresee
        self.syntax = syntax
        self.node: ast.expr | ast.stmt = syntax.node
        self.warnings: list[tuple[str, str, int]] = []
        self.loops: dict[Location, SourceLoop] = {}
        self.raises: dict[Site, Path | None] = {}
        self.store_count = 0  # of the user's stores to arrays, which an unfinished array expression must not see
        self.stored: list[tuple[Value, Value]] = []  # each container, and what the source assigns to an item of it
        self.eager: Container[ast.AST] = ()  # the array expressions that can't wait to be computed
        self.observer: Observer | None = None
        self.callers: list[ast.AST] = []  # the calls that are being inlined
        self.lists: dict[Hashable, Contents] = {}  # those that are in memory, by the place that makes them
        self.operations = 0
        self.at(syntax.node)

    def at(self, node: ast.expr | ast.stmt) -> None:
        """Say that what follows is emitted for `node`."""
        self.operations += 1
        if self.operations > MOST_OPERATIONS:
            cause = f"this kernel is too large: with its calls inlined, it has over {MOST_OPERATIONS:,} operations"
            raise self.error(cause, fix="use loops in place of repeated code, or split it into several kernels")
        if not self.in_library:
            self.node = node
            self.loc = location_of(self.syntax, node)

    def setting(self) -> Setting:
        """All that depends on the function and the line that are being translated."""
        return self.syntax, self.node, self.loc, self.in_library, self.float_flags

    @contextmanager
    def as_in(self, setting: Setting) -> Iterator[None]:
        before = self.setting()
        self.syntax, self.node, self.loc, self.in_library, self.float_flags = setting
        try:
            yield
        finally:
            self.syntax, self.node, self.loc, self.in_library, self.float_flags = before

    def note_store(self) -> None:
        """The library stores only to arrays that it has made, unless its caller says otherwise."""
        self.store_count += not self.in_library

    def error(self, cause: str, fix: str | None = None) -> CompileError:
        return self.syntax.error(self.node, cause, fix)

    def require(self, ok: ir.Value, exception: type[Exception], message: str, *values: ir.Value) -> None:
        """Raise at run time unless `ok`. The message is a template over `values`: signed i64s or doubles."""
        if ok is not ir.TRUE:
            self.check(ok, Site(exception.__name__, message), *values)

    def fail(self, exception: type[Exception], text: str) -> NoReturn:
        """Raise at run time, if control gets here."""
        self.raise_at(Site(exception.__name__, literal(text)))

    def raise_at(self, site: Site, *values: ir.Value) -> NoReturn:
        self.check(ir.FALSE, site, *values)
        self.unreachable()
        raise Diverged

    def negation(self, condition: ir.Value) -> ir.Value:
        if isinstance(condition, ir.ConstInt):
            return truth_constant(condition is ir.FALSE)
        return self.invert(condition)

    def both(self, first: ir.Value, second: ir.Value) -> ir.Value:
        if first is ir.TRUE or second is ir.FALSE:
            return second
        return first if second is ir.TRUE or first is ir.FALSE else self.apply(ops.AND, first, second)

    def either(self, first: ir.Value, second: ir.Value) -> ir.Value:
        if first is ir.FALSE or second is ir.TRUE:
            return second
        return first if second is ir.FALSE or first is ir.TRUE else self.apply(ops.OR, first, second)

    def pick(self, condition: ir.Value, if_true: ir.Value, if_false: ir.Value) -> ir.Value:
        """A select, unless the choice is already made."""
        if condition is ir.TRUE or if_true is if_false:
            return if_true
        return if_false if condition is ir.FALSE else self.select(condition, if_true, if_false)

    def table(self, items: Sequence[ir.Constant]) -> ir.GlobalVariable:
        """A constant array in memory."""
        type = array(items[0].type, len(items))
        content = ir.const_aggregate(type, tuple(items))
        variables = self.module.variables
        name = next((name for name, known in variables.items() if known.initializer is content), None)
        if name is None:
            name = f"lanewise.table.{len(variables)}"
            variables[name] = ir.GlobalVariable(name, type, content, is_constant=True, alignment=8)
        return variables[name]

    def checkpoint(self) -> tuple[int, int]:
        return len(self.block.function.blocks), len(self.warnings)

    def roll_back(self, checkpoint: tuple[int, int]) -> None:
        """Drop the blocks made since the checkpoint. No older block may jump to them yet."""
        blocks = self.block.function.blocks
        for block in blocks[checkpoint[0] :]:
            for instr in block.instructions if block.is_finished else (*block.phis, *block.body):
                instr.set_operands(())
        del blocks[checkpoint[0] :]
        del self.warnings[checkpoint[1] :]

    @contextmanager
    def scratch(self) -> Iterator[Block]:
        """Emit into a block that is thrown away afterwards, to learn the types of things."""
        block, checkpoint = self.block, self.checkpoint()
        self.move_to(self.new_block())
        yield self.block
        self.roll_back(checkpoint)
        self.move_to(block)

    # The rest needs the whole front end, so `Translator` provides it.

    def inline(self, function: Callable[..., object], *arguments: Value) -> Value:
        """Translate, in place, a call of one of our own functions in the kernel language."""
        raise NotImplementedError

    def invoke(self, callee: Value, arguments: list[Value], keywords: dict[str, Value]) -> Value:
        """Translate a call of any value."""
        raise NotImplementedError

    def attribute(self, value: Value, name: str) -> Value:
        raise NotImplementedError

    def lift(self, value: object, path: Path | None = None) -> Value:
        """A Python object as a value. With a path, whatever is read from the object is guarded."""
        raise NotImplementedError

    def read(self, holder: object, path: Path | None, step: tuple[str, str]) -> Value:
        """Take a step from `holder`, which is at `path`, and guard what it gives. Raises LookupError."""
        raise NotImplementedError

    def constant_of(self, value: Value) -> object:
        """The Python object that a value is at compile time, or NotImplemented.

        A captured number that has been made a hidden argument becomes a constant again.
        """
        raise NotImplementedError


def location_of(syntax: Syntax, node: ast.expr | ast.stmt) -> Location:
    return Location(syntax.filename, node.lineno, node.col_offset, getattr(syntax.node, "name", "<lambda>"))


def truth_constant(value: bool) -> ir.Value:
    return ir.TRUE if value else ir.FALSE


def literal(text: str) -> str:
    """The message template that gives `text`."""
    return text.replace("{", "{{").replace("}", "}}")
