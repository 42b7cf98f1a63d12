"""Translates statements. One that control can't get past raises `Diverged`."""

from __future__ import annotations

import ast
import builtins
from typing import NoReturn

from lanewise.frontend import indexing, integers, loops, operators
from lanewise.frontend.arrays import Array, ArrayLike
from lanewise.frontend.emitter import Diverged, Emitter
from lanewise.frontend.expressions import SYMBOLS, condition, evaluate, inner_function, operand, unpacked
from lanewise.frontend.frames import Frame
from lanewise.frontend.joins import RESULT, Edge, join, not_none
from lanewise.frontend.scalars import Scalar, constant, warn_of_wrap
from lanewise.frontend.syntax import FunctionNode
from lanewise.frontend.tuples import Tuple
from lanewise.frontend.values import NONE, Known, Value
from lanewise.ir import values as ir
from lanewise.ir.instructions import Site

_UNSUPPORTED: dict[type[ast.stmt], tuple[str, str]] = {
    ast.Try: ("`try`", "test for the condition first, or catch the exception around the call of the kernel"),
    ast.With: ("`with`", "put it around the call of the kernel, or split the kernel in two around it"),
    ast.Import: ("`import`", "move it to the top of the file"),
    ast.ImportFrom: ("`import`", "move it to the top of the file"),
    ast.ClassDef: ("`class`", "define a named tuple outside the kernel"),
    ast.Match: ("`match`", "write it with `if` and `elif`"),
}


def run_function(frame: Frame, node: FunctionNode) -> Value:
    """Translate a function's body in place, and give what it returns."""
    if frame.liveness.first_yield is not None:
        evaluate(frame, frame.liveness.first_yield)  # refused, since it makes a generator even if never reached
    if isinstance(node, ast.Lambda):
        return evaluate(frame, node.body)
    try:
        run(frame, node.body)
        frame.returns.append(Edge(frame.e.block, {RESULT: NONE}))
    except Diverged:
        pass
    frame.finished = len(frame.returns) > 1
    frame.e.at(node.body[-1])
    return join(frame.e, frame.returns, None, "return")[RESULT]


def run(frame: Frame, body: list[ast.stmt]) -> None:
    for node in body:
        frame.e.at(node)
        if frame.e.observer:
            frame.e.observer.statement(frame.e, node)
        _statement(frame, node)


def _statement(frame: Frame, node: ast.stmt) -> None:
    e = frame.e
    match node:
        case ast.Assign() | ast.AnnAssign():
            _assignment(frame, node)
        case ast.AugAssign():
            _augmented(frame, node)
        case ast.For():
            loops.translate_for(frame, node, run, assign)
        case ast.If():
            # A call with `*` would take C stack for each `elif`.
            then, otherwise = (lambda: run(frame, node.body)), (lambda: run(frame, node.orelse))
            frame.fork(node, condition(frame, node.test), then, otherwise, frame.liveness.after[node])
        case ast.While():
            loops.translate_while(frame, node, run)
        case ast.Return():
            value = NONE if node.value is None else evaluate(frame, node.value)
            frame.returns.append(Edge(e.block, {RESULT: value}))
            raise Diverged
        case ast.Break() | ast.Continue():
            assert frame.exits is not None
            (frame.exits.breaks if isinstance(node, ast.Break) else frame.exits.continues).append(frame.edge())
            raise Diverged
        case ast.Expr():
            evaluate(frame, node.value)
        case ast.Raise():
            _raise(frame, node)
        case ast.Assert():
            _assert(frame, node)
        case ast.Delete():
            _delete(frame, node.targets)
        case ast.FunctionDef() if not node.decorator_list:
            frame.bind(node.name, inner_function(frame, node))
        case ast.Global() | ast.Nonlocal():
            if not frame.liveness.locals.isdisjoint(node.names):
                raise e.error("a kernel can't assign to an outer variable", fix="return the value, or use an array")
        case ast.Pass():
            pass
        case _:
            what, fix = _UNSUPPORTED.get(type(node), ("this statement", None))
            raise e.error(f"{what} isn't supported in a kernel", fix)


def _assignment(frame: Frame, node: ast.Assign | ast.AnnAssign) -> None:
    if node.value is None:
        return
    value = evaluate(frame, node.value)
    targets = node.targets if isinstance(node, ast.Assign) else [node.target]
    if isinstance(value, ArrayLike) and len(targets) == 1 and isinstance(targets[0], ast.Name):
        # A short-lived variable needn't be in memory: its expression is fused into those that use it.
        name = targets[0].id
        if (waiting := value.held(frame.e, frame.liveness.arithmetic_uses(node, name))) is not None:
            frame.variables[name] = waiting
            return
    if len(targets) > 1 or isinstance(targets[0], ast.Tuple | ast.List):
        value = value.kept(frame.e) if isinstance(value, ArrayLike | Tuple) else value
    for target in targets:
        if isinstance(target, ast.Name) and target.id in frame.liveness.read(node):
            _warn_if_accumulated(frame, value)
        assign(frame, target, value)


def assign(frame: Frame, target: ast.expr, value: Value) -> None:
    e = frame.e
    if isinstance(target, ast.Name):
        frame.bind(target.id, value)
    elif isinstance(target, ast.Subscript):
        container, index = operand(frame, target.value), operand(frame, target.slice)
        e.at(target)
        _set_item(e, container, index, not_none(e, value))
    elif isinstance(target, ast.Tuple | ast.List):
        e.at(target)
        for each, item in zip(target.elts, _items(frame, not_none(e, value), target.elts), strict=True):
            assign(frame, each.value if isinstance(each, ast.Starred) else each, item)
    else:
        assert isinstance(target, ast.Attribute)
        holder = operand(frame, target.value)
        e.at(target)
        holder.set_attribute(e, target.attr, value)


def _set_item(e: Emitter, container: Value, index: Value, value: Value) -> None:
    e.stored.append((container, value))
    indexing.set_item(e, container, index, value)


def _items(frame: Frame, value: Value, targets: list[ast.expr]) -> list[Value]:
    """What unpacking gives to each target."""
    e, count = frame.e, len(targets)
    for position, target in enumerate(targets):
        if isinstance(target, ast.Starred):
            return _with_the_rest(frame, value, target, position, count - position - 1)
    if isinstance(value, Tuple) and len(value.items) != count:
        raise e.error(f"can't unpack {len(value.items)} values into {count} targets")
    sequence = value.sequence(e)
    enough, few_enough = (integers.compared(e, relation, sequence.length, constant(count)) for relation in ("ge", "le"))
    e.require(enough, ValueError, f"not enough values to unpack (expected {count}, got {{0}})", sequence.length.ir)
    e.require(few_enough, ValueError, f"too many values to unpack (expected {count})")
    return [sequence.item(constant(position)) for position in range(count)]


def _with_the_rest(frame: Frame, value: Value, starred: ast.Starred, before: int, after: int) -> list[Value]:
    from lanewise.frontend.list_displays import display

    frame.e.at(starred)
    if not isinstance(value, Tuple):
        raise frame.e.error(f"a starred name can take part of a tuple, not of {value.describe()}", fix="take a slice")
    end = len(value.items) - after
    if end < before:
        raise frame.e.error(f"can't unpack {len(value.items)} values into at least {before + after} targets")
    return [*value.items[:before], display(frame.e, starred, value.items[before:end]), *value.items[end:]]


def _augmented(frame: Frame, node: ast.AugAssign) -> None:
    e, target = frame.e, node.target

    def updated(current: Value) -> Value:
        change = evaluate(frame, node.value)
        e.at(node)
        return operators.augmented(e, SYMBOLS[type(node.op)], current, change)

    if isinstance(target, ast.Name):
        e.at(target)
        value = updated(frame.look_up(target.id))
        _warn_if_accumulated(frame, value)
        frame.bind(target.id, value)
    elif isinstance(target, ast.Subscript):
        container, index = operand(frame, target.value), operand(frame, target.slice)
        e.at(target)
        current = indexing.get_item(e, container, index)
        value = updated(current)
        if not (isinstance(value, Array) and isinstance(container, Array) and value.memory is container.memory):
            _set_item(e, container, index, value)
    else:
        holder = operand(frame, target.value)
        e.at(target)
        holder.set_attribute(e, target.attr, updated(e.attribute(holder, target.attr)))


def _warn_if_accumulated(frame: Frame, value: Value) -> None:
    if frame.exits is not None and isinstance(value, Scalar):
        warn_of_wrap(frame.e, value, "accumulated")


def _delete(frame: Frame, targets: list[ast.expr]) -> None:
    for target in targets:
        frame.e.at(target)
        if isinstance(target, ast.Name):
            frame.look_up(target.id)
            del frame.variables[target.id]
        elif isinstance(target, ast.Subscript) and (pop := operand(frame, target.value).attribute(frame.e, "pop")):
            pop.call(frame.e, [operand(frame, target.slice)], {})
        else:
            raise frame.e.error("in a kernel, `del` only takes variables and single items of lists")


def _raise(frame: Frame, node: ast.Raise) -> NoReturn:
    e, raised = frame.e, node.exc
    if raised is None or (isinstance(raised, ast.Call) and raised.keywords):
        raise e.error("`raise` needs an exception class and its message", fix='write raise ValueError("...")')
    cls = operand(frame, raised.func if isinstance(raised, ast.Call) else raised)
    arguments = unpacked(frame, raised.args) if isinstance(raised, ast.Call) else []
    e.at(node)
    site, values = _site(frame, cls, arguments)
    e.raise_at(site, *values)


def _assert(frame: Frame, node: ast.Assert) -> None:
    if not __debug__:
        return
    e = frame.e
    ok = condition(frame, node.test)

    def check(holds: ir.Value) -> None:
        arguments = [evaluate(frame, node.msg)] if node.msg else []
        e.at(node)
        site, values = _site(frame, Known(AssertionError), arguments)
        if holds is ir.FALSE:
            e.raise_at(site, *values)
        e.check(holds, site, *values)

    if ok is not ir.TRUE and (node.msg is None or isinstance(node.msg, ast.Constant)):
        check(ok)
    else:  # the message is evaluated only if the assertion fails
        frame.fork(node, ok, lambda: None, lambda: check(ir.FALSE))


def _site(frame: Frame, cls: Value, arguments: list[Value]) -> tuple[Site, list[ir.Value]]:
    from lanewise.frontend.messages import text_of

    e = frame.e
    if not (isinstance(cls, Known) and isinstance(cls.value, type) and issubclass(cls.value, BaseException)):
        raise e.error(f"{cls.describe()} isn't an exception class", fix='write raise ValueError("...")')
    name = cls.value.__name__
    is_builtin = getattr(builtins, name, None) is cls.value
    if not is_builtin and cls.path is None and not e.in_library:
        raise e.error(f"a kernel can't raise {name} by way of its module", fix=f"import {name} by name")
    message = arguments[0] if len(arguments) == 1 else Tuple(arguments) if arguments else Known("")
    template, values = text_of(e, message).template(e)
    site = Site(name, template)
    if not e.in_library:
        e.raises[site] = None if is_builtin else cls.path
    return site, values
