"""Chooses the dtypes of a ufunc's loop, the first time that NumPy meets some mix of operands."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from lanewise.errors import CompileError
from lanewise.kernel import Kernel
from lanewise.numeric.kinds import ArrayKind, Kind, ScalarKind, TupleKind, dtype_kind
from lanewise.runtime.lock import compiling
from lanewise.runtime.ufunc_api import DTypeClass, add_loop
from lanewise.ufuncs.signatures import Dtype

# NumPy has a DType class for each of these too. Such an operand is weak: it takes the type of the arrays beside it.
_PYTHON_NUMBERS = (int, float, complex)
_Operand = Dtype | int | float | complex


class Promoter:
    """`listed` holds the only loops allowed. If it is empty, the function gets each operand's own type.

    `supplied` has an entry for each output that the function fills: the dtype of the caller's array, or None.
    """

    remake: Callable[[], np.ufunc]  # makes the same ufunc again, for pickling

    def __init__(self, function: Kernel[..., Any], ranks: Sequence[int], supplied: Sequence[Dtype | None]) -> None:
        self.function, self.ranks, self.supplied = function, ranks, supplied
        self.listed: list[list[Dtype]] = []
        self._added: set[tuple[DTypeClass, ...]] = set()
        self._settled: set[DTypeClass] = set()

    def __call__(
        self, ufunc: np.ufunc, given: list[DTypeClass | None], required: list[DTypeClass | None]
    ) -> Sequence[DTypeClass | None]:
        """`required` is what the caller's `dtype=` or `signature=` asks for."""
        operands = [_operand(each or given[1]) for each in given[: ufunc.nin]]  # a reduction leaves the first open
        if self.listed:
            return [type(dtype) for dtype in self._choose_listed(operands, required)]
        try:
            with compiling():
                loop = [type(dtype) for dtype in self._infer(ufunc, operands)]
                if (wanted := required[ufunc.nin]) not in (None, loop[ufunc.nin]):  # then the inputs are cast to it
                    loop = [type(dtype) for dtype in self._infer(ufunc, [_operand(wanted)] * ufunc.nin)]
                self.add(ufunc, loop)
        except CompileError as error:
            raise error.with_traceback(None) from None
        # NumPy looks for the new loop only if the answer differs from the question.
        return loop if loop != given else [*loop[: ufunc.nin], *[None] * ufunc.nout]

    def add_listed(self, ufunc: np.ufunc, dtypes: list[Dtype]) -> None:
        """If they are only the inputs', the function has the say on the outputs'."""
        with compiling():
            self.listed.append(dtypes if len(dtypes) == ufunc.nargs else dtypes + self._outputs(ufunc, dtypes))
        self.add(ufunc, [type(dtype) for dtype in self.listed[-1]])

    def add(self, ufunc: np.ufunc, loop: Sequence[DTypeClass]) -> None:
        can_reduce = (ufunc.nin, ufunc.nout, ufunc.signature) == (2, 1, None)
        if can_reduce and not self.listed and loop[0] is loop[2] is not loop[1]:
            self._settle_reduction(ufunc, loop[1], rival=loop[0])
        if tuple(loop) not in self._added:
            add_loop(ufunc, loop)
            self._added.add(tuple(loop))

    def _settle_reduction(self, ufunc: np.ufunc, element: DTypeClass, rival: DTypeClass) -> None:
        """NumPy would reduce such elements by the loop that accumulates in `rival`, unless it remembers our choice."""
        dtype = np.result_type(_operand(element))
        with suppress(TypeError, CompileError):
            if element not in self._settled and type(self._infer(ufunc, [dtype, dtype])[-1]) is not rival:
                self._settled.add(element)
                ufunc.resolve_dtypes((None, dtype, None), reduction=True)

    def _choose_listed(self, operands: list[_Operand], required: list[DTypeClass | None]) -> list[Dtype]:
        fitting = [
            dtypes
            for dtypes in self.listed
            if all(wanted in (None, type(dtype)) for wanted, dtype in zip(required, dtypes, strict=True))
        ]
        safe = [
            dtypes
            for dtypes in fitting
            if all(np.result_type(operand, dtype) == dtype for operand, dtype in zip(operands, dtypes, strict=False))
        ]
        if safe or (fitting and any(required)):
            return (safe or fitting)[0]
        names = ", ".join(map(str, _concrete(operands)))
        raise TypeError(f"{self.function.__name__} has no signature to which ({names}) can safely be cast")

    def _infer(self, ufunc: np.ufunc, operands: list[_Operand]) -> list[Dtype]:
        inputs = _concrete(operands)
        for dtype in inputs:
            if dtype_kind(dtype) is None:
                cause = f"{self.function.__name__} can't take an array of dtype {dtype.name}"
                raise CompileError(cause, fix="convert it with .astype() to bool, an integer, float32 or float64")
        try:
            return inputs + self._outputs(ufunc, inputs)
        except CompileError:
            # A Python int beside float arrays may be meant as a count or an index.
            as_written = [
                np.dtype(int) if type(each) is int else dtype for each, dtype in zip(operands, inputs, strict=True)
            ]
            if as_written == inputs:
                raise
            return as_written + self._outputs(ufunc, as_written)

    def _outputs(self, ufunc: np.ufunc, inputs: list[Dtype]) -> list[Dtype]:
        samples = [np.zeros((1,) * rank, dtype)[()] for rank, dtype in zip(self.ranks, inputs, strict=False)]
        if self.supplied:
            return self._filled(samples, np.result_type(*inputs))
        result = self.function._dispatcher.translated(samples).result
        results = result.items if isinstance(result, TupleKind) else (result,)
        dtypes = [dtype for kind in results if (dtype := _dtype_of(kind)) is not None]
        if not len(dtypes) == len(results) == ufunc.nout:
            code = self.function.definition.function.__code__
            raise CompileError(
                f"{code.co_name} returns {result}, but its ufunc has {ufunc.nout} numeric output(s)",
                fix='for several outputs use lw.guvectorize("(),()->(),()")',
                filename=code.co_filename,
                line=code.co_firstlineno,
            )
        return dtypes

    def _filled(self, samples: Sequence[object], common: Dtype) -> list[Dtype]:
        """An output that NumPy makes has the inputs' common type, widened until it holds all that is stored to it."""
        dtypes = [common if dtype is None else dtype for dtype in self.supplied]
        shapes = [(1,) * max(rank, 1) for rank in self.ranks[len(samples) :]]
        first = sum(isinstance(sample, np.ndarray) for sample in samples)
        while True:
            stored = self.function._dispatcher.translated([*samples, *map(np.zeros, shapes, dtypes)]).stored[first:]
            wider = [
                np.result_type(dtype, *(kind.cls() for kind in kinds if given is None))
                for dtype, given, kinds in zip(dtypes, self.supplied, stored, strict=False)
            ]
            if wider == dtypes:
                return dtypes
            dtypes = wider


def _operand(cls: Any) -> _Operand:
    operand: _Operand = cls.type() if cls.type in _PYTHON_NUMBERS else np.dtype(cls.type)
    return operand


def _concrete(operands: list[_Operand]) -> list[Dtype]:
    return [each if isinstance(each, np.dtype) else np.result_type(*operands) for each in operands]


def _dtype_of(kind: Kind) -> Dtype | None:
    element = kind.element if isinstance(kind, ArrayKind) else kind
    return element.dtype if isinstance(element, ScalarKind) else None
