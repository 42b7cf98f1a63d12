"""Reads the texts that describe a ufunc: its core axes, and the types that it is limited to."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

Dtype = np.dtype[np.generic]

_TYPE = re.compile(r"\w+(?:\s*\[[^][]*\])?")


def core_ranks(layout: str) -> tuple[list[int], list[int]]:
    """The number of core axes of each input and each output, from a text such as "(m,n),(n)->(m)"."""
    sides = [re.findall(r"\(([^()]*)\)", side) for side in layout.split("->")]
    if len(sides) != 2 or not all(sides):
        problem = f'{layout!r} is not a layout of inputs and outputs, such as "(n),(n)->()"'
        raise ValueError(f'{problem}: the arrays that the function stores to come after "->"')
    inputs, outputs = ([len(re.findall(r"\w+", axes)) for axes in side] for side in sides)
    return inputs, outputs


class Operand(NamedTuple):
    dtype: Dtype
    is_array: bool
    is_result: bool


def operands_of(signature: Any) -> list[Operand]:
    """The parameters and then any results, from NumPy's "dd->d", or from a text, tuple or object in Numba's style."""
    problem = f'{signature!r} is not a signature such as "dd->d" or "float64(float64, float64)"'
    parameters: Sequence[str]
    results: Sequence[str]
    if isinstance(signature, tuple):
        parameters, results = [*map(_spelled, signature)], []
    elif hasattr(signature, "return_type"):
        parameters, results = [*map(_spelled, signature.args)], [_spelled(signature.return_type)]
    elif not isinstance(signature, str):
        raise TypeError(problem)
    elif "->" in signature:
        parameters, _, results = signature.partition("->")
    else:
        results, parameters = (_TYPE.findall(text) for text in signature.rpartition("(")[::2])
    try:
        return [
            Operand(np.dtype(text.partition("[")[0].strip().replace("boolean", "bool")), "[" in text, is_result)
            for is_result, texts in ((False, parameters), (True, results))
            for text in texts
            if text not in ("void", "none")
        ]
    except TypeError:
        raise ValueError(problem) from None


def _spelled(each: Any) -> str:
    """One of Numba's types, or of NumPy's."""
    if isinstance(each, np.dtype | type):
        return np.dtype(each).name
    return f"{each.dtype}[:]" if hasattr(each, "ndim") else str(each)
