"""Chooses the dtypes of a ufunc's loop, the first time that NumPy meets some mix of operands."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from lanewise.errors import CompileError
from lanewise.kernel import Kernel
from lanewise.numeric.kinds import ArrayKind, Kind, ScalarKind, TupleKind
from lanewise.runtime.lock import compiling
from lanewise.runtime.ufunc_api import DTypeClass, add_loop
from lanewise.ufuncs.signatures import Dtype

# NumPy has a DType class for each of these too. Such an operand is weak: it takes the type of the arrays beside it.
_PYTHON_NUMBERS = (int, float, complex)
_Operand = Dtype | int | float | complex


class Promoter:
    """`listed` holds the only loops allowed. If it is empty, the function gets each operand's own type."""

    remake: Callable[[], np.ufunc]  # makes the same ufunc again, for pickling

    def __init__(
        self, function: Kernel[..., Any], ranks: Sequence[int], fills_outputs: bool, listed: Sequence[list[Dtype]]
    ) -> None:
        self.function, self.ranks, self.fills_outputs, self.listed = function, ranks, fills_outputs, listed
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
        common = [np.result_type(*inputs)] * ufunc.nout if self.fills_outputs else []
        samples = [np.zeros((1,) * rank, dtype)[()] for rank, dtype in zip(self.ranks, inputs, strict=False)]
        samples += [
            np.zeros((1,) * max(rank, 1), dtype) for rank, dtype in zip(self.ranks[ufunc.nin :], common, strict=False)
        ]
        result = self.function._dispatcher.result_kind(samples)
        if self.fills_outputs:
            return common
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


def _operand(cls: Any) -> _Operand:
    operand: _Operand = cls.type() if cls.type in _PYTHON_NUMBERS else np.dtype(cls.type)
    return operand


def _concrete(operands: list[_Operand]) -> list[Dtype]:
    return [each if isinstance(each, np.dtype) else np.result_type(*operands) for each in operands]


def _dtype_of(kind: Kind) -> Dtype | None:
    element = kind.element if isinstance(kind, ArrayKind) else kind
    return element.dtype if isinstance(element, ScalarKind) else None
