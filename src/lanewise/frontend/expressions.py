"""Translates expressions, in Python's order of evaluation."""

from __future__ import annotations

import ast
from collections.abc import Callable, Sequence
from typing import TypeVar, cast

from lanewise.frontend import indexing, masking, operators
from lanewise.frontend.builtins.table import package_of
from lanewise.frontend.frames import Frame, InnerFunction
from lanewise.frontend.joins import Partial, not_none
from lanewise.frontend.messages import Text, text_of
from lanewise.frontend.scalars import Scalar, boolean
from lanewise.frontend.syntax import FunctionNode
from lanewise.frontend.tuples import Slice, Tuple
from lanewise.frontend.values import NONE, Known, Value
from lanewise.ir import values as ir
from lanewise.numeric.kinds import BOOL

SYMBOLS: dict[type[ast.AST], str] = {
    ast.Add: "+",
    ast.Sub: "-",
    ast.Mult: "*",
    ast.Div: "/",
    ast.FloorDiv: "//",
    ast.Mod: "%",
    ast.Pow: "**",
    ast.LShift: "<<",
    ast.RShift: ">>",
    ast.BitAnd: "&",
    ast.BitOr: "|",
    ast.BitXor: "^",
    ast.MatMult: "@",
    ast.Lt: "<",
    ast.LtE: "<=",
    ast.Gt: ">",
    ast.GtE: ">=",
    ast.Eq: "==",
    ast.NotEq: "!=",
    ast.USub: "-",
    ast.UAdd: "+",
    ast.Invert: "~",
}

_UNSUPPORTED: dict[type[ast.AST], tuple[str, str | None]] = {
    **dict.fromkeys((ast.Dict, ast.DictComp), ("a dict", "use an array, or a named tuple for a record")),
    **dict.fromkeys((ast.Set, ast.SetComp), ("a set", "use a tuple, or an array of flags")),
    **dict.fromkeys((ast.Yield, ast.YieldFrom), ("`yield`", "store the values in an array")),
    ast.GeneratorExp: ("a generator that isn't passed straight to sum(), max() or the like", "write [...] around it"),
}

Node = TypeVar("Node", bound=ast.expr)
_TRANSLATORS: dict[type[ast.expr], Callable[[Frame, ast.expr], Value]] = {}


def _translates(cls: type[Node]) -> Callable[[Callable[[Frame, Node], Value]], Callable[[Frame, Node], Value]]:
    def register(function: Callable[[Frame, Node], Value]) -> Callable[[Frame, Node], Value]:
        _TRANSLATORS[cls] = cast("Callable[[Frame, ast.expr], Value]", function)
        return function

    return register


def evaluate(frame: Frame, node: ast.expr) -> Value:
    translate = _TRANSLATORS.get(type(node))
    if translate is None:
        frame.e.at(node)
        what, fix = _UNSUPPORTED.get(type(node), ("this expression", None))
        raise frame.e.error(f"{what} isn't supported in a kernel", fix)
    return translate(frame, node)


def operand(frame: Frame, node: ast.expr) -> Value:
    """A value that is about to be used, and so mustn't be None."""
    return not_none(frame.e, evaluate(frame, node))


def condition(frame: Frame, node: ast.expr) -> ir.Value:
    """The truth of an expression. The operands of `and` and `or` then needn't have a type in common."""
    e = frame.e
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
        return e.negation(condition(frame, node.operand))
    if isinstance(node, ast.BoolOp):
        value = _short_circuit(frame, node, node.values, lambda each: boolean(BOOL, condition(frame, each)))
    else:
        value = evaluate(frame, node)
    e.at(node)
    return value.truth(e)


def unpacked(frame: Frame, nodes: Sequence[ast.expr]) -> list[Value]:
    """The items of a display or the arguments of a call, with `*` expanded."""
    values: list[Value] = []
    for node in nodes:
        if not isinstance(node, ast.Starred):
            values.append(evaluate(frame, node))
            continue
        items = operand(frame, node.value)
        if not isinstance(items, Tuple):
            frame.e.at(node)
            raise frame.e.error(f"`*` needs a tuple, whose length is known, not {items.describe()}")
        values += items.items
    return values


def inner_function(frame: Frame, node: FunctionNode) -> InnerFunction:
    given = node.args
    positional = (*given.posonlyargs, *given.args)
    pairs = [*zip(positional[len(positional) - len(given.defaults) :], given.defaults, strict=True)]
    pairs += [(name, value) for name, value in zip(given.kwonlyargs, given.kw_defaults, strict=True) if value]
    return InnerFunction(node, frame, {name.arg: evaluate(frame, value) for name, value in pairs})


_translates(ast.Lambda)(inner_function)


@_translates(ast.Constant)
def _constant(frame: Frame, node: ast.Constant) -> Value:
    frame.e.at(node)
    return frame.e.lift(node.value)


@_translates(ast.Name)
def _name(frame: Frame, node: ast.Name) -> Value:
    frame.e.at(node)
    return frame.look_up(node.id)


@_translates(ast.NamedExpr)
def _named(frame: Frame, node: ast.NamedExpr) -> Value:
    value = evaluate(frame, node.value)
    frame.bind(node.target.id, value)
    return value


@_translates(ast.Tuple)
def _tuple(frame: Frame, node: ast.Tuple) -> Value:
    return Tuple(unpacked(frame, node.elts))


@_translates(ast.List)
def _list(frame: Frame, node: ast.List) -> Value:
    from lanewise.frontend.list_displays import display

    items = unpacked(frame, node.elts)
    frame.e.at(node)
    return display(frame.e, node, items)


@_translates(ast.ListComp)
def _comprehension(frame: Frame, node: ast.ListComp) -> Value:
    from lanewise.frontend.comprehensions import list_of

    return list_of(frame, node)


@_translates(ast.Slice)
def _slice(frame: Frame, node: ast.Slice) -> Value:
    return Slice(*(NONE if part is None else evaluate(frame, part) for part in (node.lower, node.upper, node.step)))


@_translates(ast.Attribute)
def _attribute(frame: Frame, node: ast.Attribute) -> Value:
    value = evaluate(frame, node.value)
    frame.e.at(node)
    if isinstance(value, Partial):
        value = value.required(frame.e, AttributeError, f"'NoneType' object has no attribute '{node.attr}'")
    return frame.e.attribute(value, node.attr)


@_translates(ast.Subscript)
def _subscript(frame: Frame, node: ast.Subscript) -> Value:
    container, index = operand(frame, node.value), operand(frame, node.slice)
    frame.e.at(node)
    return indexing.get_item(frame.e, container, index)


@_translates(ast.Call)
def _call(frame: Frame, node: ast.Call) -> Value:
    callee = operand(frame, node.func)
    if node.args and isinstance(node.args[0], ast.GeneratorExp):
        from lanewise.frontend.comprehensions import consumed

        return consumed(frame, node, callee, node.args[0])
    if node.args and isinstance(node.args[0], ast.ListComp):
        from lanewise.frontend.comprehensions import passed_to

        arguments = [passed_to(frame, node.args[0], callee), *unpacked(frame, node.args[1:])]
    else:
        arguments = unpacked(frame, node.args)
    keywords = {keyword.arg: evaluate(frame, keyword.value) for keyword in node.keywords if keyword.arg}
    frame.e.at(node)
    if len(keywords) < len(node.keywords):
        raise frame.e.error("`**` in a call isn't supported in a kernel", fix="name each argument")
    if type(callee) is Known and not frame.e.in_library and package_of(callee.value) == "numpy":
        from lanewise.frontend.fixed_limits import checked_call

        return checked_call(frame.e, callee, arguments, keywords)
    return frame.e.invoke(callee, arguments, keywords)


@_translates(ast.UnaryOp)
def _unary(frame: Frame, node: ast.UnaryOp) -> Value:
    if isinstance(node.op, ast.Not):
        return boolean(BOOL, condition(frame, node))
    value = operand(frame, node.operand)
    frame.e.at(node)
    return operators.unary(frame.e, SYMBOLS[type(node.op)], value)


@_translates(ast.BinOp)
def _binary(frame: Frame, node: ast.BinOp) -> Value:
    symbol = SYMBOLS[type(node.op)]
    may_mask = symbol in ("&", "%")
    left = _maskable(frame, node.left) if may_mask else evaluate(frame, node.left)
    right = evaluate(frame, node.right)
    frame.e.at(node)
    if may_mask:
        return masking.masked(frame.e, node, symbol, left, right)
    return operators.binary(frame.e, symbol, left, right)


def _maskable(frame: Frame, node: ast.expr) -> Value:
    if not isinstance(node, ast.BinOp) or SYMBOLS[type(node.op)] not in masking.SYMBOLS or type(node.op) is ast.BitAnd:
        return evaluate(frame, node)
    left, right = _maskable(frame, node.left), _maskable(frame, node.right)
    frame.e.at(node)
    return masking.deferred(frame.e, node, SYMBOLS[type(node.op)], left, right)


@_translates(ast.BoolOp)
def _boolean(frame: Frame, node: ast.BoolOp) -> Value:
    return _short_circuit(frame, node, node.values, lambda each: evaluate(frame, each))


def _short_circuit(frame: Frame, node: ast.BoolOp, rest: list[ast.expr], get: Callable[[ast.expr], Value]) -> Value:
    first = get(rest[0])
    if len(rest) == 1:
        return first
    frame.e.at(rest[0])
    truth = first.truth(frame.e)
    is_and = isinstance(node.op, ast.And)
    decided = first
    if isinstance(first, Scalar) and first.kind.category == "b":
        decided = boolean(first.kind, ir.FALSE if is_and else ir.TRUE)
    elif isinstance(first, Partial) and first.value is not None and not is_and:
        decided = first.value  # it is true, so it isn't None
    arms = (lambda: _short_circuit(frame, node, rest[1:], get), lambda: decided)
    return _chosen(frame, node, truth, *(arms if is_and else arms[::-1]))


@_translates(ast.IfExp)
def _conditional(frame: Frame, node: ast.IfExp) -> Value:
    truth = condition(frame, node.test)
    return _chosen(frame, node, truth, lambda: evaluate(frame, node.body), lambda: evaluate(frame, node.orelse))


def _chosen(frame: Frame, node: ast.expr, truth: ir.Value, *arms: Callable[[], Value]) -> Value:
    value = frame.fork(node, truth, arms[0], arms[1])
    assert value is not None
    return value


@_translates(ast.Compare)
def _compare(frame: Frame, node: ast.Compare) -> Value:
    return _comparisons(frame, node, evaluate(frame, node.left), 0)


def _comparisons(frame: Frame, node: ast.Compare, left: Value, position: int) -> Value:
    e, op = frame.e, node.ops[position]
    right = evaluate(frame, node.comparators[position])
    e.at(node)
    result: Value
    if type(op) in SYMBOLS:
        result = operators.binary(e, SYMBOLS[type(op)], left, right)
    else:
        is_identity = isinstance(op, ast.Is | ast.IsNot)
        holds = operators.identical(e, left, right) if is_identity else operators.contains(e, not_none(e, right), left)
        result = boolean(BOOL, e.negation(holds) if isinstance(op, ast.IsNot | ast.NotIn) else holds)
    if position + 1 == len(node.ops):
        return result
    truth = result.truth(e)
    failed = boolean(result.kind, ir.FALSE) if isinstance(result, Scalar) else result
    return _chosen(frame, node, truth, lambda: _comparisons(frame, node, right, position + 1), lambda: failed)


@_translates(ast.JoinedStr)
def _formatted(frame: Frame, node: ast.JoinedStr) -> Value:
    e = frame.e
    pieces = []
    for part in node.values:
        value, spec = evaluate(frame, part.value if isinstance(part, ast.FormattedValue) else part), ""
        if isinstance(part, ast.FormattedValue):
            given = e.constant_of(evaluate(frame, part.format_spec)) if part.format_spec else ""
            e.at(node)
            if not isinstance(given, str):
                raise e.error("a format spec must be a constant")
            spec = given
            if isinstance(value, Known) and part.conversion in (ord("r"), ord("a")):
                value = Known(repr(value.value))
        pieces += text_of(e, value, spec).pieces
    literals = [piece for piece in pieces if isinstance(piece, str)]
    return Known("".join(literals)) if len(literals) == len(pieces) else Text(pieces)
