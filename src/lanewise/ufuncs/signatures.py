"""Reads the texts that describe a ufunc: its core axes, and the types that it is limited to."""

from __future__ import annotations

import re

import numpy as np

Dtype = np.dtype[np.generic]


def core_ranks(layout: str) -> tuple[list[int], list[int]]:
    """The number of core axes of each input and each output, from a text such as "(m,n),(n)->(m)"."""
    sides = [re.findall(r"\(([^()]*)\)", side) for side in layout.split("->")]
    if len(sides) != 2 or not all(sides):
        raise ValueError(f'{layout!r} is not a layout of inputs and outputs, such as "(n),(n)->()"')
    inputs, outputs = ([len(re.findall(r"\w+", axes)) for axes in side] for side in sides)
    return inputs, outputs


def dtypes_of(signature: object) -> list[Dtype]:
    """The inputs' and then the outputs', from NumPy's "dd->d" or Numba's "float64(float64, float64[:])"."""
    problem = f'{signature!r} is not a signature such as "dd->d" or "float64(float64, float64)"'
    if not isinstance(signature, str):
        raise TypeError(problem)
    if "->" in signature:
        names = list(signature.replace("->", ""))
    else:
        result, _, parameters = re.sub(r"\[[^][]*\]", "", signature).partition("(")
        names = re.findall(r"\w+", f"{parameters} {'' if result.strip() == 'void' else result}")
    try:
        return [np.dtype("bool" if name == "boolean" else name) for name in names]
    except TypeError:
        raise ValueError(problem) from None
