"""Finds the kernel that `FILE.py:KERNEL` names, and makes example arguments for it from the command line."""

from __future__ import annotations

import inspect
import re
import runpy
import sys
from collections.abc import Sequence
from functools import reduce
from pathlib import Path
from types import FunctionType
from typing import Any

import numpy as np

import lanewise
from lanewise.fixedpoint.formats import FixedFormat
from lanewise.kernel import Kernel, jit

ARGUMENTS_HELP = (
    "one for each parameter: a type (int, float32, 'Q(1,15)'), an array type ('float32[:]', 'uint8[:,:]'), or a Python "
    "expression, which may use the file's names, np and lw"
)


def load(reference: str, spellings: Sequence[str]) -> tuple[Kernel[..., Any], list[object]]:
    """Runs the file, as an import would. Raises ValueError for what the user must correct."""
    file, _, name = reference.rpartition(":")
    if not file:
        raise ValueError(f"name the kernel too, as in {reference}:KERNEL")
    sys.path.insert(0, str(Path(file).resolve().parent))
    try:
        names = runpy.run_path(file, run_name=Path(file).stem)
    except SyntaxError as error:
        raise ValueError(f"{error.filename or file}, line {error.lineno or 1}: {error.msg}") from None
    outermost, *attributes = name.split(".")  # a method is named as Class.method
    found = reduce(lambda holder, attribute: getattr(holder, attribute, None), attributes, names.get(outermost))
    if not isinstance(found, Kernel | FunctionType):
        kernels = [key for key, value in names.items() if isinstance(value, Kernel)]
        raise ValueError(f"{file} has no kernel {name!r}; its kernels are: {', '.join(kernels) or 'none'}")
    scope: dict[str, Any] = {
        **np.sctypeDict,
        "int": int,
        "float": float,
        "bool": bool,
        "Q": lanewise.Q,
        "UQ": lanewise.UQ,
    }
    scope |= {"np": np, "lw": lanewise, **names}
    kernel = found if isinstance(found, Kernel) else jit(found)
    arguments = [_argument(text, scope) for text in spellings]
    try:
        inspect.signature(kernel.py_func).bind(*arguments)
    except TypeError as error:
        raise ValueError(f"{error}. After {reference}, give {ARGUMENTS_HELP}") from None
    return kernel, arguments


def _argument(text: str, scope: dict[str, Any]) -> object:
    array = re.fullmatch(r"(.+)\[((?:\s*(?:::1|:)\s*,?)+)\]", text)
    try:
        value = eval(array[1] if array else text, scope)
        is_type = isinstance(value, type | FixedFormat)
        if not array or not is_type:
            return value(0) if is_type else eval(text, scope)
    except Exception as error:
        raise ValueError(f"can't make an argument of {text!r}: {error}") from None
    axes = re.findall("::1|:", array[2])
    zeros = value.zeros((2,) * len(axes)) if isinstance(value, FixedFormat) else np.zeros((2,) * len(axes), value)
    return zeros.T if axes[0] == "::1" else zeros  # as `explain` prints Fortran's order
