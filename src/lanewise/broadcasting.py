"""Runs a scalar function over broadcast arrays, as a compiled loop.

The function is written in the kernel language, and the operands are ndarrays, fixed-point arrays or scalars. NumPy's
iterator cuts any shapes and strides into contiguous runs, so one vectorized loop serves them all.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import numpy.typing as npt

from lanewise.kernel import jit
from lanewise.numeric.fixed_objects import ArrayObject

Array = ArrayObject | npt.NDArray[Any]

# A compile costs as much as interpreting some thousands of elements, so the first few small calls go without.
SMALL_WORK = 32
PATIENCE = 50


class Routine:
    """A kernel of our own for one set of argument types, compiled once that is worth the wait."""

    __slots__ = ("function", "kernel", "small_calls")

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        self.kernel: Callable[..., Any] | None = None
        self.small_calls = 0

    def ready_for(self, work: int) -> Callable[..., Any]:
        if self.kernel is None:
            self.small_calls += 1
            if work < SMALL_WORK and self.small_calls <= PATIENCE:
                return self.function
            self.kernel = jit(self.function)
        return self.kernel


class Elementwise(Routine):
    """`out[...] = function(a, b)`, for one set of operand types. `out` is contiguous and overlaps nothing."""

    __slots__ = ("flat",)

    def __init__(self, function: Callable[[Any, Any], object], like: Array, a: object, b: object) -> None:
        """`like` has the type of the results. `flat` makes its own, from 1-D operands of one length."""
        first, second = (_item if isinstance(x, ArrayObject | np.ndarray) else _same for x in (a, b))

        def elementwise(out: Any, a: Any, b: Any) -> None:
            for i in range(len(out)):
                out[i] = function(first(a, i), second(b, i))

        def flat(a: Any, b: Any) -> Any:
            out = np.empty_like(like, shape=len(a if first is _item else b))
            elementwise(out, a, b)
            return out

        super().__init__(elementwise)
        self.flat = Routine(flat)

    def run(self, out: Array, a: object, b: object) -> None:
        operands = [out, a, b]
        arrays = {index: x for index, x in enumerate(operands) if isinstance(x, ArrayObject | np.ndarray)}
        access: list[Any] = [["readonly" if index else "writeonly", "contig"] for index in arrays]
        runs = np.nditer(
            [_data(array) for array in arrays.values()],
            ["external_loop", "buffered", "grow_inner", "zerosize_ok"],
            access,
        )
        loop = self.ready_for(runs.itersize)
        with runs:
            for chunks in runs:
                for (index, array), chunk in zip(arrays.items(), chunks, strict=True):
                    operands[index] = type(array)(array.spec, chunk) if isinstance(array, ArrayObject) else chunk
                loop(*operands)


def _data(array: Array) -> npt.NDArray[Any]:
    return array.storage if isinstance(array, ArrayObject) else array


def _item(array: Any, index: int) -> Any:
    return array[index]


def _same(scalar: Any, index: int) -> Any:
    return scalar
