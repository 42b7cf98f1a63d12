"""Finds a math function by name, importing only the module that holds it."""

from __future__ import annotations

from importlib import import_module
from types import FunctionType

MODULE_OF = {
    **dict.fromkeys(("exp", "exp2", "expm1", "sinh", "cosh", "tanh"), "exponentials"),
    **dict.fromkeys(("log", "log2", "log10", "log1p"), "logarithms"),
    **dict.fromkeys(("pow", "hypot"), "powers"),
    **dict.fromkeys(("sin", "cos", "tan"), "trigonometry"),
    **dict.fromkeys(("asin", "acos", "atan", "atan2"), "arcs"),
    "erf": "error_function",
}


def math_function(name: str) -> FunctionType:
    """It takes floats of one NumPy type, gives the same type, and treats special values as C does."""
    function: FunctionType = getattr(import_module(f"lanewise.library.{MODULE_OF[name]}"), name)
    return function
