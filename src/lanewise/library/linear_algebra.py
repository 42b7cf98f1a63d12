"""Small dense systems, in the kernel language: LU with partial pivoting, and Cholesky. The methods are LAPACK's."""

from __future__ import annotations

import numpy as np
from numpy.linalg import LinAlgError

from lanewise.library.reductions import Array, Number


def solve(a: Array, b: Array) -> Array:
    factors = _square_copy(a, _working_type(a, b))
    x = np.array(b, factors.dtype, order="C")
    if len(x) != len(factors):
        raise ValueError("solve: the matrix and the right-hand side have different numbers of rows")
    if _eliminate(factors, x) == 0:
        raise LinAlgError("Singular matrix")
    for i in range(len(x) - 1, -1, -1):
        for k in range(i + 1, len(x)):
            x[i] -= factors[i, k] * x[k]
        x[i] /= factors[i, i]
    return np.asarray(x, _result_type(a, b))


def inv(a: Array) -> Array:
    return solve(a, np.eye(len(a), dtype=_result_type(a, a)))


def det(a: Array) -> Number:
    factors = _square_copy(a, _working_type(a, a))
    result = factors.dtype.type(_eliminate(factors, None))
    for i in range(len(factors) if result != 0 else 0):
        result *= factors[i, i]
    return _result_type(a, a).type(result)


def cholesky(a: Array) -> Array:
    columns = _square_copy(a.T, _working_type(a, a))  # so that the inner loop runs along memory
    for k in range(len(columns)):
        if columns[k, k].real <= 0:
            raise LinAlgError("Matrix is not positive definite")
        root = np.sqrt(columns[k, k].real)
        columns[k, :k] = 0
        columns[k, k] = root
        columns[k, k + 1 :] *= 1 / root
        for i in range(k + 1, len(columns)):
            factor = np.conjugate(columns[k, i])
            for j in range(i, len(columns)):
                columns[i, j] -= factor * columns[k, j]
    return np.array(columns.T, _result_type(a, a), order="C")


def _eliminate(a: Array, b: Array | None) -> int:
    """Makes `a` upper triangular, and treats the rows of `b` alike. Gives the swaps' sign, or 0 if singular."""
    sign = 1
    for k in range(len(a)):
        pivot = k
        for i in range(k + 1, len(a)):
            if _size(a[i, k]) > _size(a[pivot, k]):
                pivot = i
        if a[pivot, k] == 0:
            return 0
        if pivot != k:
            sign = -sign
            _swap_rows(a, k, pivot)
            if b is not None:
                _swap_rows(b, k, pivot)
        for i in range(k + 1, len(a)):
            factor = a[i, k] * (1 / a[k, k])
            for j in range(k + 1, len(a)):
                a[i, j] -= factor * a[k, j]
            if b is not None:
                b[i] -= factor * b[k]
    return sign


def _size(x: Number) -> Number:
    return abs(x.real) + abs(x.imag)


def _swap_rows(a: Array, first: int, second: int) -> None:
    rows = a if a.ndim == 2 else a[:, None]
    for j in range(rows.shape[1]):
        rows[first, j], rows[second, j] = rows[second, j], rows[first, j]


def _square_copy(a: Array, dtype: np.dtype[Number]) -> Array:
    copy = np.array(a, dtype, order="C")
    rows, columns = copy.shape
    if rows != columns:
        raise LinAlgError("Last 2 dimensions of the array must be square")
    return copy


def _result_type(a: Array, b: Array) -> np.dtype[Number]:
    return np.result_type(np.result_type(a, 0.0), np.result_type(b, 0.0))


def _working_type(a: Array, b: Array) -> np.dtype[Number]:
    """NumPy too works in double precision."""
    return np.result_type(a, b, np.float64)


FUNCTIONS = (solve, inv, det, cholesky)
