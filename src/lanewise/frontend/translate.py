"""The front end's entry: a Python function and the kinds of its arguments in, SSA out. Every call is inlined."""

from __future__ import annotations

import ast
from collections.abc import Callable, Hashable, Sequence
from enum import IntEnum
from types import FunctionType
from typing import TYPE_CHECKING

import numpy as np

from lanewise.errors import CompileError
from lanewise.frontend import calls
from lanewise.frontend.builtins import table
from lanewise.frontend.captures import Captures, NeededAsConstant
from lanewise.frontend.emitter import Diverged, Emitter, NeededAtOnce, TranslateAgain, location_of
from lanewise.frontend.frames import Frame, InnerFunction
from lanewise.frontend.joins import Variables, not_none
from lanewise.frontend.paths import Path
from lanewise.frontend.scalars import NotReal
from lanewise.frontend.signatures import Lessons, Signature
from lanewise.frontend.source import Definition
from lanewise.frontend.statements import run_function
from lanewise.frontend.syntax import FunctionNode, Syntax, parameter_names, syntax_of
from lanewise.frontend.translation import SourceLoop, Translation
from lanewise.frontend.values import Known, Method, Value
from lanewise.ir.flags import CONTRACT, REASSOC
from lanewise.ir.instructions import Function, Module
from lanewise.ir.types import VOID
from lanewise.limits import DEEPEST_CALLS, MOST_INLINED_CALLS
from lanewise.numeric.kinds import Kind, ListKind

if TYPE_CHECKING:
    from lanewise.frontend.list_contents import Contents
    from lanewise.frontend.recursion import Recursion

if TYPE_CHECKING:
    from lanewise.frontend.observer import Observer

_FASTMATH = REASSOC | CONTRACT
_NOT_REAL = ("this isn't supported for a complex number", "take .real or abs(...)")


def translate(
    definition: Definition,
    arguments: Sequence[object],
    kinds: Sequence[Kind],
    *,
    variable: frozenset[Path] = frozenset(),
    overlapping: bool = False,
    has_fma: bool = False,
    has_numpy: bool = False,
    calls_math: bool = False,
    observer: Observer | None = None,
) -> Translation:
    """There is a kind for each parameter, in the order of the code object's variables.

    The captured numbers at the paths in `variable` are passed as arguments where they can be. Unless `overlapping`,
    the caller promises that no array that is written overlaps another, or itself. With `has_numpy`, the code may call
    NumPy's own routines, as symbols such as `numpy.sort.float64`.
    """
    syntax = syntax_of(definition.function)
    eager: set[ast.AST] = set()
    lists: dict[Hashable, Contents] = {}
    lessons = Lessons()
    while True:
        translator = Translator(syntax, variable, overlapping, has_fma)
        translator.eager, translator.has_numpy, translator.observer = eager, has_numpy, observer
        translator.lists, translator.signature.lessons, translator.calls_math = lists, lessons, calls_math
        try:
            return translator.translate(definition, kinds)
        except TranslateAgain:
            continue
        except NeededAsConstant as needed:
            variable -= {needed.path}
        except NeededAtOnce as needed:
            assert needed.node not in eager
            eager.add(needed.node)


class Translator(Emitter):
    __slots__ = ("call_count", "captures", "recursion", "signature", "stack")

    def __init__(self, syntax: Syntax, variable: frozenset[Path], overlapping: bool, has_fma: bool) -> None:
        module = Module()
        function = module.add(Function(getattr(syntax.node, "name", "lambda"), VOID, []))
        super().__init__(module, function.add_block("entry"), syntax, has_fma)
        self.signature = Signature(function, overlapping)
        self.captures = Captures(self.signature, variable)
        self.stack: list[FunctionNode] = []
        self.call_count = 0
        self.recursion: Recursion | None = None

    def translate(self, definition: Definition, kinds: Sequence[Kind]) -> Translation:
        node, signature = self.syntax.node, self.signature
        if node.args.kwarg is not None:
            raise self.error(f"a kernel can't take **{node.args.kwarg.arg}", fix="name each parameter")
        frame = Frame(self, node, definition.function, ())
        for index, (name, kind) in enumerate(zip(parameter_names(node), kinds, strict=True)):
            frame.variables[name] = signature.receive(self, name, kind, (("argument", index),))
        # The entry block stays apart, so that arguments that turn up later can be prepared in it.
        self.move_to(self.jump(self.new_block("start")).targets[0])
        self.float_flags = _FASTMATH if definition.fastmath else 0
        try:
            result = signature.give(self, self._run(frame, node))
        except Diverged:
            result = signature.give_nothing()
        except NotReal:  # an array expression is worked out only when it is returned
            raise self.error(*_NOT_REAL) from None
        cells = signature.records.finish(self) if signature.records else []
        written = [owner.written for owner in signature.owners]
        loops = list(self.loops.values())
        translation = Translation(
            self.module, signature.function, result, self.captures.records, written, loops, self.raises, self.warnings
        )
        translation.lists = [ListKind(each.contents.kind(self)) for each in signature.lists]
        translation.cells, translation.unused_fields = cells, signature.records.unused() if signature.records else set()
        translation.stored = signature.stored_kinds(self)
        translation.callees = self.recursion.finish(self, signature.function) if self.recursion else []
        return translation

    def lift(self, value: object, path: Path | None = None) -> Value:
        return self.captures.lift(self, value, path)

    def read(self, holder: object, path: Path | None, step: tuple[str, str]) -> Value:
        return self.captures.read(self, holder, path, step)

    def constant_of(self, value: Value) -> object:
        return self.captures.constant_of(value)

    def attribute(self, value: Value, name: str) -> Value:
        if type(value) is Known and type(value.value) is str and hasattr(str, name):
            from lanewise.frontend.builtins.strings import call_method

            return Method(f"str.{name}", call_method, value.value, name)
        if type(value) is Known:
            try:
                return self.read(value.value, value.path, ("attribute", name))
            except LookupError:
                raise self.error(f"{value.describe()} has no attribute '{name}'") from None
        found = value.attribute(self, name) or table.attribute(self, value, name)
        if found is None:
            raise self.error(f"`.{name}` of {value.describe()} isn't supported in a kernel")
        return found

    def inline(self, function: Callable[..., object], *arguments: Value) -> Value:
        return self._inline_known(Known(function), list(arguments), {})

    def invoke(self, callee: Value, arguments: list[Value], keywords: Variables) -> Value:
        if isinstance(callee, InnerFunction):
            return self._inline_inner(callee, arguments, keywords)
        if type(callee) is Known:
            if (
                isinstance(callee.value, np.ufunc)
                and callee.value.signature is None
                and hasattr(callee.value, "kernel")
            ):
                from lanewise.frontend.array_operators import own_ufunc_call

                return own_ufunc_call(self, callee.value, self.attribute(callee, "kernel"), arguments, keywords)
            builtin = table.function(callee.value)
            if builtin is None:
                return self._inline_known(callee, arguments, keywords)
            if callee.value is print:  # alone among the builtins, it takes a value that may be None
                return builtin.call(self, arguments, keywords)
            callee = builtin
        arguments = [not_none(self, argument) for argument in arguments]
        return callee.call(self, arguments, {name: not_none(self, value) for name, value in keywords.items()})

    def _inline_known(self, callee: Known, arguments: list[Value], keywords: Variables) -> Value:
        target = callee.value
        if isinstance(target, type) and issubclass(target, tuple) and hasattr(target, "_fields"):
            return calls.named_tuple(self, target, arguments, keywords)
        if isinstance(target, type) and issubclass(target, IntEnum):
            from lanewise.frontend.members import member_with

            return Method(target.__name__, member_with, target).call(self, arguments, keywords)
        if isinstance(target, type) and target.__module__ in ("fractions", "decimal"):
            from lanewise.frontend.fixed import exact_constant

            return Method(target.__name__, exact_constant, target).call(self, arguments, keywords)
        definition = getattr(target, "definition", None)
        function = definition.function if isinstance(definition, Definition) else target
        package = str(getattr(target, "__module__", "")).partition(".")[0]
        if not isinstance(function, FunctionType) or package in ("numpy", "numba"):
            raise self.error(*table.refusal(callee))
        is_library = package == "lanewise"
        flags = 0 if is_library else self.float_flags  # a plain helper is compiled as its caller is
        if isinstance(definition, Definition):
            flags = _FASTMATH if definition.fastmath else 0
        path = None if is_library and not function.__closure__ else callee.path  # our globals never change
        syntax = syntax_of(function)
        frame = Frame(self, syntax.node, function, path)
        frame.variables = calls.bind(
            self, syntax.node, arguments, keywords, lambda name: self.read(function, path, ("default", name))
        )
        return self._enter(frame, syntax.node, syntax, is_library, flags)

    def _inline_inner(self, callee: InnerFunction, arguments: list[Value], keywords: Variables) -> Value:
        outer = callee.frame
        if outer.finished:
            raise self.error("an inner function can't be called after the function that made it has returned")
        frame = Frame(self, callee.node, outer.function, outer.path, outer)
        frame.variables = calls.bind(self, callee.node, arguments, keywords, callee.defaults.__getitem__)
        return self._enter(frame, callee.node, callee.syntax, outer.path is None, self.float_flags)

    def _enter(self, frame: Frame, node: FunctionNode, syntax: Syntax, is_library: bool, float_flags: int) -> Value:
        self.call_count += 1
        if self.call_count > MOST_INLINED_CALLS:
            cause = f"this kernel is too large: inlining it takes over {MOST_INLINED_CALLS:,} calls"
            raise self.error(cause, fix="call the helper from a loop, or split the kernel into several")
        if len(self.callers) >= DEEPEST_CALLS:
            raise self.error(f"this kernel's calls are nested too deeply: over {DEEPEST_CALLS} levels")
        if not is_library:
            frame.variables = {name: value.kept(self) for name, value in frame.variables.items()}
        setting = (self.syntax if is_library else syntax, self.node, self.loc, is_library, float_flags)

        def body(variables: Variables) -> Value:
            with self.as_in(setting):
                return self._run(frame.starting_with(variables), node)

        self.callers.append(self.node)
        try:
            if is_library or node not in self.stack:
                return body(frame.variables)
            from lanewise.frontend.recursion import Recursion

            self.recursion = self.recursion or Recursion()
            if self.signature.records:
                self.signature.records.cells.forget()
            return self.recursion.call(self, (node, frame.function, frame.parent), frame.variables, body)
        except CompileError as error:
            if not is_library:
                error.callers.append((self.syntax.filename, self.node.lineno))
            raise
        finally:
            self.callers.pop()

    def _run(self, frame: Frame, node: FunctionNode) -> Value:
        if not self.in_library:
            for loop in frame.liveness.loops:
                origin = location_of(self.syntax, loop)
                self.loops.setdefault(origin, SourceLoop(origin))
        self.stack.append(node)
        try:
            return run_function(frame, node)
        except NotReal:
            raise self.error(*_NOT_REAL) from None
        finally:
            self.stack.pop()
