"""Binds a call's arguments to the parameters of a function that is about to be inlined."""

from __future__ import annotations

from collections.abc import Callable

from lanewise.frontend.emitter import Emitter
from lanewise.frontend.joins import Variables
from lanewise.frontend.syntax import FunctionNode
from lanewise.frontend.tuples import Tuple
from lanewise.frontend.values import Value


def bind(
    e: Emitter, node: FunctionNode, arguments: list[Value], keywords: Variables, default: Callable[[str], Value]
) -> Variables:
    """`default` gives a parameter's default value, or raises LookupError."""
    given, name = node.args, getattr(node, "name", "<lambda>")
    if given.kwarg is not None:
        raise e.error(f"{name}() takes **{given.kwarg.arg}, which a kernel doesn't support", fix="name each parameter")
    positional = [parameter.arg for parameter in (*given.posonlyargs, *given.args)]
    keyword_only = [parameter.arg for parameter in given.kwonlyargs]
    bound = dict(zip(positional, arguments, strict=False))
    if given.vararg is not None:
        bound[given.vararg.arg] = Tuple(arguments[len(positional) :])
    elif len(arguments) > len(positional):
        raise e.error(f"{name}() takes {len(positional)} positional arguments but {len(arguments)} were given")
    for keyword, value in keywords.items():
        if keyword not in positional[len(given.posonlyargs) :] + keyword_only:
            raise e.error(f"{name}() got an unexpected keyword argument '{keyword}'")
        if keyword in bound:
            raise e.error(f"{name}() got multiple values for argument '{keyword}'")
        bound[keyword] = value
    for parameter in positional + keyword_only:
        if parameter not in bound:
            try:
                bound[parameter] = default(parameter)
            except LookupError:
                raise e.error(f"{name}() is missing its argument '{parameter}'") from None
    return bound


def named_tuple(e: Emitter, cls: type, arguments: list[Value], keywords: Variables) -> Value:
    fields: tuple[str, ...] = getattr(cls, "_fields", ())
    defaults: dict[str, object] = getattr(cls, "_field_defaults", {})
    rest = fields[len(arguments) :]
    if len(arguments) > len(fields) or not set(rest) - set(defaults) <= set(keywords) <= set(rest):
        raise e.error(f"{cls.__name__}() takes one value for each of {', '.join(fields)}")
    return Tuple([*arguments, *(keywords.get(field) or e.lift(defaults[field]) for field in rest)], cls)
