"""Paths: how to get from a kernel to a value that it captured, with no need for the compiler.

A path is a tuple of steps, made of strings and ints so that a cache can store it. It starts at the kernel's function.

    ("global", name)     a function's global, or else the builtin of that name
    ("cell", name)       a function's closure variable
    ("default", name)    the default value of a function's parameter
    ("attribute", name)  getattr
    ("item", index)      an item of a tuple, which needs no guard of its own
    ("field", name)      a field of a dataclass instance that is passed, which needs none either
    ("member", name)     what a class, or an instance's class, defines or inherits, without binding it
    ("argument", index)  only as the first step: an argument of the call, such as a function passed to the kernel

On a kernel, the first three apply to its `py_func`.
"""

from __future__ import annotations

from collections.abc import Sequence
from types import FunctionType
from typing import Any, cast

Step = tuple[str, str | int]
Path = tuple[Step, ...]


def resolve(path: Path, function: FunctionType, arguments: Sequence[object]) -> object:
    """What the path leads to now. Raises LookupError if it leads nowhere."""
    value: object = function
    for step in path:
        value = arguments[int(step[1])] if step[0] == "argument" else follow(value, step)
    return value


def follow(holder: object, step: Step) -> object:
    """Take one step. Raises LookupError if it leads nowhere."""
    how, key = step
    try:
        if isinstance(key, int):
            return cast("Sequence[object]", holder)[key]
        if how in ("attribute", "field"):
            return getattr(holder, key)
        if how == "member":
            return vars(classes_searched(holder, key)[-1])[key]
        function = holder if isinstance(holder, FunctionType) else getattr(holder, "py_func")  # noqa: B009
        if how == "global":
            return function.__globals__[key] if key in function.__globals__ else cast("Any", function).__builtins__[key]
        if how == "cell":
            return (function.__closure__ or ())[function.__code__.co_freevars.index(key)].cell_contents
        return defaults_of(function)[key]
    except (AttributeError, TypeError, ValueError) as error:
        raise LookupError(key) from error


def classes_searched(holder: object, name: str) -> tuple[type, ...]:
    """The classes in which Python looks for a member, up to the one that has it."""
    order = (holder if isinstance(holder, type) else type(holder)).__mro__
    return next((order[: index + 1] for index, cls in enumerate(order) if name in vars(cls)), order)


def defaults_of(function: FunctionType) -> dict[str, object]:
    """The default values of a function's parameters, by name."""
    code = function.__code__
    positional = code.co_varnames[: code.co_argcount]
    defaults = dict(zip(reversed(positional), reversed(function.__defaults__ or ()), strict=False))
    return defaults | (function.__kwdefaults__ or {})
