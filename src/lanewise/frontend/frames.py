"""One function that is being translated: its variables, and the paths that have left its loops or returned."""

from __future__ import annotations

import ast
from collections.abc import Callable, Container
from copy import copy
from types import FunctionType
from weakref import WeakKeyDictionary

from lanewise.frontend.arrays import Array
from lanewise.frontend.emitter import Diverged, Emitter
from lanewise.frontend.joins import RESULT, UNBOUND, Edge, Partial, Variables, join
from lanewise.frontend.liveness import Liveness
from lanewise.frontend.paths import Path
from lanewise.frontend.syntax import FunctionNode
from lanewise.frontend.values import Value
from lanewise.ir import values as ir

_livenesses: WeakKeyDictionary[FunctionNode, Liveness] = WeakKeyDictionary()


class Exits:
    """The paths that have left a loop's body early."""

    __slots__ = ("breaks", "continues")

    def __init__(self) -> None:
        self.breaks: list[Edge] = []
        self.continues: list[Edge] = []


class Frame:
    __slots__ = ("e", "exits", "finished", "function", "liveness", "parent", "path", "returns", "variables")

    def __init__(
        self, e: Emitter, node: FunctionNode, function: FunctionType, path: Path | None, parent: Frame | None = None
    ) -> None:
        """`function`, at `path`, has the globals and closure. An inner function has its `parent`'s."""
        self.e = e
        self.function = function
        self.path = path
        self.parent = parent
        self.liveness = _livenesses.get(node) or _livenesses.setdefault(node, Liveness(node))
        self.variables: Variables = {}
        self.returns: list[Edge] = []
        self.exits: Exits | None = None  # of the innermost loop
        self.finished = False

    def starting_with(self, variables: Variables) -> Frame:
        """A fresh frame for the same function, whose body may be translated more than once."""
        frame = copy(self)
        frame.variables, frame.returns = dict(variables), []
        return frame

    def look_up(self, name: str, unbound: type[NameError] = UnboundLocalError) -> Value:
        e = self.e
        if name in self.liveness.locals:
            value = self.variables.get(name, UNBOUND)
            if value is UNBOUND or (isinstance(value, Partial) and value.absent is UNBOUND):
                message = f"cannot access local variable '{name}' where it is not associated with a value"
                if not isinstance(value, Partial):
                    e.fail(unbound, message)
                return value.required(e, unbound, message)
            return value
        if self.parent is not None:
            return self.parent.look_up(name, NameError)
        cells = self.function.__code__.co_freevars
        try:
            return e.read(self.function, self.path, ("cell" if name in cells else "global", name))
        except LookupError:
            raise e.error(f"name '{name}' is not defined") from None

    def bind(self, name: str, value: Value) -> None:
        self.variables[name] = value = value.kept(self.e)
        part = value.memory.base if isinstance(value, Array) else getattr(value, "ir", None)
        if isinstance(part, ir.Local) and not part.name:
            part.name = name

    def edge(self, result: Value | None = None) -> Edge:
        """The path that ends here."""
        return Edge(self.e.block, self.variables if result is None else self.variables | {RESULT: result})

    def fork(
        self,
        node: ast.expr | ast.stmt,
        condition: ir.Value,
        if_true: Callable[[], Value | None],
        if_false: Callable[[], Value | None],
        live: Container[str] | None = None,
    ) -> Value | None:
        """Translate both arms, or the one that a constant condition takes, and join them and their values."""
        if self.e.observer:
            self.e.observer.fork(self.e, node, condition)
        if isinstance(condition, ir.ConstInt):
            return if_true() if condition is ir.TRUE else if_false()
        e, before = self.e, self.variables
        blocks = e.new_block("then"), e.new_block("else")
        e.branch(condition, *blocks, e.branch_weights.get(condition))
        edges = []
        for block, arm in zip(blocks, (if_true, if_false), strict=True):
            e.move_to(block)
            self.variables = dict(before)
            try:
                result = arm()
            except Diverged:
                continue
            edges.append(self.edge(result))
        e.at(node)
        self.variables = join(e, edges, live)
        return self.variables.pop(RESULT, None)


class InnerFunction(Value):
    """A `def` or `lambda` inside a kernel. It reads its frame's variables as they are when it is called."""

    __slots__ = ("defaults", "frame", "node", "syntax")

    def __init__(self, node: FunctionNode, frame: Frame, defaults: Variables) -> None:
        self.node = node
        self.frame = frame
        self.defaults = defaults
        self.syntax = frame.e.syntax

    def describe(self) -> str:
        return "an inner function"
