"""Comprehensions and generator expressions. Each is rewritten as the inner function that Python would make of it."""

from __future__ import annotations

import ast
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from lanewise.errors import CompileError
from lanewise.frontend.arrays import ArrayLike
from lanewise.frontend.emitter import Emitter, TranslateAgain
from lanewise.frontend.expressions import evaluate, operand, unpacked
from lanewise.frontend.frames import Frame, InnerFunction
from lanewise.frontend.integers import ZERO, compared
from lanewise.frontend.joins import Partial
from lanewise.frontend.list_displays import display
from lanewise.frontend.operators import binary
from lanewise.frontend.scalars import Scalar, constant
from lanewise.frontend.tuples import Tuple
from lanewise.frontend.values import NONE, Known, Method, Value
from lanewise.numeric.fixed_growth import MOST_TERMS

Comprehension = ast.ListComp | ast.GeneratorExp

# Up to this constant length, a list is worked out item by item, and needs no memory.
_MOST_UNROLLED = 4


class _Template(NamedTuple):
    """The code ahead of the loops, inside them, and after them. Its names can't clash with the user's."""

    start: str
    step: str
    finish: str
    first_loop: str = "for TARGET in source(): pass"


_ONE_ITEM = _Template("", "return ITEM", "", "for TARGET in (source(),): pass")
_APPENDING = _Template("result = []", "result.append(ITEM)", "return result")
_FILLING = _Template(
    "result = given()", "result[index] = ITEM", "return result.made", "for index, TARGET in helper(source()): pass"
)
_STACKING = _Template("items, widths = [], []", "helper(items, widths, ITEM)", "return items, widths")
_SUM = _Template("result, count = given", "result, count = helper(result, count, ITEM)", "return result")
_EXTREME = _Template(
    "result = None",
    "item = ITEM\nresult = item if result is None else helper(result, item)",
    "return result",
)
_REDUCTIONS: dict[object, _Template] = {
    any: _Template("", "if ITEM: return True", "return False"),
    all: _Template("", "if not ITEM: return False", "return True"),
}
_CONSUMERS = (sum, min, max, any, all, list, tuple, sorted)


def list_of(frame: Frame, node: Comprehension) -> Value:
    e, source = frame.e, _source(frame, node)
    if len(node.generators) > 1 or node.generators[0].ifs:
        return _run(frame, node, _APPENDING, source)
    items = source.sequence(e)
    if isinstance(source, Tuple) or (items.length.constant is not None and items.length.low <= _MOST_UNROLLED):
        each = [_run(frame, node, _ONE_ITEM, items.item(constant(k))) for k in range(items.length.low)]
        return display(e, node, each)
    if items.present_length or items.has_item:
        return _run(frame, node, _APPENDING, source)
    from lanewise.frontend.lists import Filling

    start = Method("start", lambda e: Filling(e, (node, *e.callers), items.length))
    return _run(frame, node, _FILLING, source, start, Known(enumerate))


def passed_to(frame: Frame, node: ast.ListComp, callee: Value) -> Value:
    """A call's first argument. A list can't hold rows, but on their way into an array they needn't be in one."""
    e, function = frame.e, callee.value if isinstance(callee, Known) else None
    if not any(function is each for each in (np.array, np.asarray)):
        return list_of(frame, node)
    from lanewise.frontend.list_contents import NOT_AN_ITEM, Contents
    from lanewise.frontend.lists import Rows
    from lanewise.library.list_routines import add_row

    place = (node, "rows", *e.callers)
    if place in e.lists:
        gathered = _run(frame, node, _STACKING, _source(frame, node), helper=Known(add_row))
        return Rows(*(gathered.item(e, constant(k)) for k in range(2)))
    try:
        return list_of(frame, node)
    except CompileError as error:
        if not error.cause.startswith(NOT_AN_ITEM):
            raise
    e.lists[place] = Contents()
    raise TranslateAgain


def consumed(frame: Frame, call: ast.Call, callee: Value, node: ast.GeneratorExp) -> Value:
    """A call whose first argument is a generator expression."""
    e = frame.e
    function = callee.value if isinstance(callee, Known) else None
    if not any(function is each for each in _CONSUMERS) and callee.describe() != "`extend`":
        e.at(call)
        raise e.error(f"a kernel can't pass a generator to {callee.describe()}", fix="write [...] around it")
    is_plain = len(call.args) == 1 and not call.keywords
    if function is sum and len(call.args) <= 2 and not call.keywords:
        source = _source(frame, node)
        start = ZERO if is_plain else operand(frame, call.args[1])
        count = constant(np.int64(0)) if is_plain else Tuple([])  # not None, which no `Method` can be given
        return _run(frame, node, _SUM, source, Tuple([start, count]), Method("sum", _add_term))
    if is_plain and function in _REDUCTIONS:
        return _run(frame, node, _REDUCTIONS[function], _source(frame, node))
    if is_plain and function in (min, max):
        return _extreme(frame, node, callee)
    arguments = [list_of(frame, node), *unpacked(frame, call.args[1:])]
    keywords = {keyword.arg or "**": evaluate(frame, keyword.value) for keyword in call.keywords}
    e.at(call)
    return e.invoke(callee, arguments, keywords)


def _add_term(e: Emitter, total: Value, count: Value, term: Value) -> Value:
    """A fixed-point term gives the sum a format with room for all of them, where `+` would grow it on each trip."""
    add_to = getattr(term, "add_to_sum", None)
    if add_to is None:
        return Tuple([binary(e, "+", total, term), count])
    if not isinstance(count, Scalar):
        return Tuple([add_to(e, total, "error"), count])
    # From zero, counting the terms is cheaper than testing each sum.
    e.require(compared(e, "lt", count, constant(MOST_TERMS)), OverflowError, "a kernel sums at most 2**32 terms")
    return Tuple([add_to(e, total, "wrap"), binary(e, "+", count, constant(1))])


def _extreme(frame: Frame, node: ast.GeneratorExp, pick: Value) -> Value:
    e = frame.e
    best = _run(frame, node, _EXTREME, _source(frame, node), helper=pick)
    message = "min() or max() of an empty sequence"
    if isinstance(best, Known):
        e.fail(ValueError, message)
    return best.required(e, ValueError, message) if isinstance(best, Partial) else best


def _source(frame: Frame, node: Comprehension) -> Value:
    """What the first `for` runs over, which belongs to the enclosing scope."""
    source = operand(frame, node.generators[0].iter)
    frame.e.at(node)
    if any(isinstance(each, ast.NamedExpr) for each in ast.walk(node)):
        raise frame.e.error("`:=` in a comprehension isn't supported in a kernel", fix="write it as a loop")
    return source.kept(frame.e) if isinstance(source, Tuple | ArrayLike) else source


def _run(
    frame: Frame, node: Comprehension, template: _Template, source: Value, given: Value = NONE, helper: Value = NONE
) -> Value:
    # The source is passed behind a call, since no variable may hold what `zip` gives.
    arguments = [Method("source", lambda e: source), given, helper]
    return frame.e.invoke(InnerFunction(_function(node, template), frame, {}), arguments, {})


@lru_cache(maxsize=256)
def _function(node: Comprehension, template: _Template) -> ast.FunctionDef:
    def parsed(text: str) -> list[ast.stmt]:
        return [_Filler(node).visit(statement) for statement in ast.parse(text).body]

    body = parsed(template.step)
    for clause in reversed(node.generators):
        for test in reversed(clause.ifs):
            body = [ast.copy_location(ast.If(test, body, []), test)]
        (loop,) = parsed(template.first_loop)
        assert isinstance(loop, ast.For)
        if clause is not node.generators[0]:
            loop = ast.copy_location(ast.For(clause.target, clause.iter, [], []), clause.target)
        loop.body, body = body, [loop]
    (function,) = parsed("def comprehension(source, given, helper): pass")
    assert isinstance(function, ast.FunctionDef)
    function.body = [*parsed(template.start), *body, *parsed(template.finish)]
    return function


class _Filler(ast.NodeTransformer):
    """Puts a comprehension's parts into a template, and gives the rest its place in the source."""

    def __init__(self, node: Comprehension) -> None:
        self._node = node

    def generic_visit(self, node: ast.AST) -> ast.AST:
        return ast.copy_location(super().generic_visit(node), self._node)

    def visit_arg(self, node: ast.arg) -> ast.arg:
        return ast.arg("." + node.arg)

    def visit_Name(self, node: ast.Name) -> ast.expr:
        parts = {"ITEM": self._node.elt, "TARGET": self._node.generators[0].target}
        return parts.get(node.id) or ast.copy_location(ast.Name("." + node.id, node.ctx), self._node)
