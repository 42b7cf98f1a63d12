"""Finds the handler of a function or an attribute. Handlers are loaded by package, when one is first asked for."""

from __future__ import annotations

import importlib
from collections.abc import Callable, Hashable
from typing import TypeVar

import numpy as np

from lanewise.frontend.emitter import Emitter
from lanewise.frontend.values import Handler, Known, Method, Value

AnyHandler = TypeVar("AnyHandler", bound=Handler)

_FUNCTIONS: dict[object, Handler] = {}
_ATTRIBUTES: dict[tuple[type[Value], str], Handler] = {}

_NUMPY_MODULES = tuple(
    f"numpy_{name}"
    for name in ("scalars", "arrays", "reductions", "shapes", "formulas", "views", "products", "searching")
)
# For each package, our modules that hold its handlers, the most used first.
_MODULES = {
    "builtins": ("python", "lists", "printing", "complex_numbers"),
    "_heapq": ("lists",),
    "_operator": ("operator_module",),
    "cmath": ("complex_numbers",),
    "math": ("math_module", "compositions"),
    "numpy": (*_NUMPY_MODULES, "python", "compositions", "complex_numbers"),
    "lanewise": ("python", "numpy_scalars"),
}
_ATTRIBUTE_MODULES = ("attributes", *_NUMPY_MODULES, "complex_numbers")

_ADVICE = {
    "set": "use an array of flags, or np.unique",
    "dict": "use an array, or a named tuple for a record",
}


def implements(*functions: object) -> Callable[[AnyHandler], AnyHandler]:
    """Register the handler of these functions. A string names one of ours in a layer above, as "lanewise.prange"."""

    def register(handler: AnyHandler) -> AnyHandler:
        _FUNCTIONS.update(dict.fromkeys(functions, handler))
        return handler

    return register


def attribute_of(cls: type[Value], *names: str) -> Callable[[AnyHandler], AnyHandler]:
    """Register the handler that gives an attribute of a value."""

    def register(handler: AnyHandler) -> AnyHandler:
        _ATTRIBUTES.update({(cls, name): handler for name in names})
        return handler

    return register


def method_of(cls: type[Value], name: str) -> Callable[[AnyHandler], AnyHandler]:
    """Register the handler of a method, whose first argument is the value."""

    def register(handler: AnyHandler) -> AnyHandler:
        _ATTRIBUTES[cls, name] = lambda e, value: Method(name, handler, value)
        return handler

    return register


def function(target: object) -> Method | None:
    if not isinstance(target, Hashable) or isinstance(target, str):
        return None
    package, name = package_of(target), getattr(target, "__name__", "")
    if package == "numba":
        from lanewise.frontend.builtins.numba_names import equivalent

        same = equivalent(target)
        return None if same is None else function(same)
    is_elementwise = isinstance(target, np.ufunc) and target.signature is None
    keys = (np.ufunc if is_elementwise else target, f"lanewise.{name}" if package == "lanewise" else None)
    for module in (None, *_MODULES.get(package, ())):
        if module is not None:
            importlib.import_module(f"{__package__}.{module}")
        for key in keys:
            if key in _FUNCTIONS:
                bound = (target,) if key is np.ufunc else ()
                return Method(_spelling(target), _FUNCTIONS[key], *bound)
    return None


def attribute(e: Emitter, value: Value, name: str) -> Value | None:
    for module in _ATTRIBUTE_MODULES:
        importlib.import_module(f"{__package__}.{module}")
        for cls in type(value).__mro__:
            if (cls, name) in _ATTRIBUTES:
                return _ATTRIBUTES[cls, name](e, value)
    return None


def refusal(callee: Known) -> tuple[str, str]:
    """The cause and the fix, for something that a kernel can't call."""
    if not callable(callee.value):
        return f"{callee.describe()} can't be called", "check the name"
    if "numba" in (package_of(callee.value), package_of(type(callee.value))):
        from lanewise.frontend.builtins import numba_names

        return numba_names.advice(callee.value)
    if isinstance(callee.value, np.ufunc) and hasattr(callee.value, "kernel"):
        name = callee.value.__name__
        return f"a kernel can't call the gufunc {name}()", f"call {name}.kernel(...), which doesn't broadcast"
    name = _spelling(callee.value)
    if name.startswith("np.random.") or type(getattr(callee.value, "__self__", None)).__module__ == "random":
        return f"{name}() isn't supported in a kernel", "draw an array of random numbers outside, and pass that in"
    advice = _ADVICE.get(name, "call it outside the kernel and pass the result in, or write it as a Python function")
    return f"{name}() isn't supported in a kernel", advice


def package_of(target: object) -> str:
    is_of_ufunc = isinstance(getattr(target, "__self__", target), np.ufunc)
    return "numpy" if is_of_ufunc else str(getattr(target, "__module__", "")).partition(".")[0]


def _spelling(target: object) -> str:
    name = getattr(target, "__name__", type(target).__name__)
    module = "numpy" if isinstance(target, np.ufunc) else str(getattr(target, "__module__", ""))
    if module.startswith("lanewise"):
        return f"lw.{name}"
    return f"{module.replace('numpy', 'np', 1)}.{name}" if module.startswith(("numpy", "math", "cmath")) else name
