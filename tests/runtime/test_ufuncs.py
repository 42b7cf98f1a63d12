"""`lw.vectorize` and `lw.guvectorize`, against NumPy's own ufuncs."""

import gc
import math
import pickle
import weakref

import dask.array
import numpy as np
import pytest
import xarray
from numpy.testing import assert_array_equal

import lanewise as lw

A = np.arange(24.0).reshape(2, 3, 4)


def same(actual, expected):
    assert_array_equal(actual, expected, strict=True)


@lw.vectorize(identity=0)
def add(a, b):
    """Adds."""
    return a + b


@lw.guvectorize("(n),(n)->()")
def dot(a, b):
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


def test_it_is_a_real_ufunc():
    assert type(add) is np.ufunc and type(dot) is np.ufunc
    assert (add.__name__, add.nin, add.nout, add.identity, dot.signature) == ("add", 2, 1, 0, "(n),(n)->()")
    assert "Adds." in add.__doc__
    assert pickle.loads(pickle.dumps(add)) is add and pickle.loads(pickle.dumps(np.add)) is np.add


def test_types_and_broadcasting_are_numpys():
    small, single = A.astype(np.int8), A.astype(np.float32)
    pairs = [(A, A[0]), (A.T, A[0, 0, :2]), (small, 100), (small, 0.5), (single, 0.1), (2, single), (single, small)]
    for a, b in [*pairs, (1, 2), (A[:0], 1), ([1, 2], [[3], [4]]), (A.astype(">f8"), A[:, ::-1])]:
        same(add(a, b), np.add(a, b))


def test_out_where_and_dtype():
    out = np.full(A.shape, -1, np.float32)
    assert add(A, 1, out=out, where=A > 5) is out
    same(out, np.where(A > 5, A + 1, -1).astype(np.float32))
    shifted = np.arange(100.0)
    add(shifted[:-1], shifted[:-1], out=shifted[1:])
    same(shifted[1:], 2 * np.arange(99.0))
    same(add(A, A, dtype=np.float32), np.add(A, A, dtype=np.float32))
    same(add(A, A), A + A)


def test_a_first_call_may_name_its_dtype():
    same(lw.vectorize(lambda a: -a)(A, dtype=float), -A)
    same(lw.vectorize(lambda a, b: a * b).reduce(A[0, 1], dtype=np.float32), np.float32(840))
    with pytest.raises(TypeError):
        lw.vectorize(lambda a: a / 2)(np.arange(3), dtype=int)


def test_reduce_and_the_other_methods():
    for axis in (0, 2, (0, 1), None):
        same(add.reduce(A, axis=axis), A.sum(axis=axis))
    same(add.reduce(A[:0]), A[:0].sum(axis=0))
    same(add.accumulate(A, axis=2), A.cumsum(axis=2))
    same(add.outer(A[0, 0], A[1, 1]), np.add.outer(A[0, 0], A[1, 1]))
    same(add.reduceat(A[0, 0], [0, 3]), np.add.reduceat(A[0, 0], [0, 3]))
    counts = np.zeros(3)
    add.at(counts, [0, 2, 2], 1)
    assert counts.tolist() == [1, 0, 2]


def test_a_reduction_does_not_depend_on_earlier_calls():
    subtract = lw.vectorize(lambda a, b: a - b)
    narrow = np.arange(5, dtype=np.int16)
    subtract(np.ones(5), narrow)
    same(subtract.reduce(narrow), np.int16(-10))
    with pytest.raises(ValueError, match="not reorderable"):
        subtract.reduce(A, axis=None)


def test_the_result_has_the_functions_type():
    same(lw.vectorize(lambda a, b: a < b)(A, 3), A < 3)
    same(lw.vectorize(lambda a: math.sqrt(a))(np.arange(4)), np.sqrt(np.arange(4)))


def test_a_python_int_may_be_a_count():
    @lw.vectorize
    def power(x, exponent):
        result = 1.0
        for _ in range(exponent):
            result *= x
        return result

    same(power(A, 3), A**3)


def test_listed_signatures_limit_the_types():
    halve = lw.vectorize(["float32(float32, int32)", "dl->d"])(lambda a, b: a / b)
    assert [halve(np.ones(2, code), 2).dtype.char for code in "hfid"] == ["f", "f", "d", "d"]
    with pytest.raises(TypeError, match="no signature"):
        halve(A, 0.5)


def test_errors_reach_the_caller():
    with pytest.raises(ValueError, match="math domain error"):
        lw.vectorize(lambda a: math.sqrt(a))(A - 1)
    with pytest.raises(lw.CompileError):
        lw.vectorize(lambda a: {a})(A)
    with pytest.raises(lw.CompileError, match="returns None"):
        lw.vectorize(lambda a: None)(A)
    with pytest.raises(lw.CompileError, match="float16"):
        add(A.astype(np.float16), 1)


def test_a_changed_closure_is_seen():
    scaled = lw.vectorize(lambda a: a * factor)
    for factor in (2, 3):
        same(scaled(A), A * factor)


def test_core_axes():
    for a, b in [(A, A), (A, A[0, 0]), (A[0, 0], A[0, 1]), (A[:, ::2, ::-1], A[1, :2]), (A[..., :0], A[..., :0])]:
        same(dot(a, b), np.vecdot(a, b))
    same(dot(A, A, axis=1), np.vecdot(A, A, axis=1))
    with pytest.raises(ValueError, match="core dimension"):
        dot(A, A[..., :3])


def test_outputs_as_arguments():
    @lw.guvectorize(["void(float64[:, :], float64, float64[:], int64[:])"], "(m,n),()->(m),()")
    def row_sums(a, start, sums, size):
        for i in range(a.shape[0]):
            sums[i] = start
            for j in range(a.shape[1]):
                sums[i] += a[i, j]
        size[0] = a.size

    sums, size = row_sums(A.astype(int), [10, 20])
    same(sums, A.sum(axis=2) + np.array([[10], [20]]))
    same(size, np.full(2, 12))


def test_an_output_that_is_filled_loses_nothing():
    @lw.guvectorize("(n)->()")
    def mean(a, out):
        out[0] = 0
        for x in a:
            out[0] += x
        out[0] /= len(a)

    pixels = np.full((2, 3), 200, np.uint8)
    same(mean(pixels - np.eye(2, 3, dtype=np.uint8)), np.full(2, 599 / 3))
    for out in (np.zeros(2, np.int16), np.zeros(2, np.float32)):
        assert mean(pixels, out) is out and mean(pixels[:, :1], out=(out,), axis=1) is out
        assert out.tolist() == [200, 200]
    same(mean(A.astype(np.float32)), A.mean(axis=2, dtype=np.float32))


def test_signatures_as_numba_takes_them():
    from numba import boolean, float32, float64, void

    for signatures in ([float32(float32, boolean)], [(float32, boolean)], "(f4, b1)", "float32, boolean"):
        same(lw.vectorize(signatures)(lambda a, b: a * b)(np.int8([3, 4]), [True, False]), np.float32([3, 0]))

    def shift(a, offset, out):
        out[:] = a + offset[0]

    for signature in (void(float64[::1], float64[:], float64[:]), "f8[:], f8[:], f8[:]"):
        ufunc = lw.guvectorize([signature], "(n),()->(n)")(shift)
        same(ufunc(A, 1), A + 1)
        same(ufunc(A, A[..., 0]), A + A[..., :1])


def test_threads_give_the_same_answer():
    values = np.arange(50_000.0)
    subtract = lw.vectorize(target="parallel")(lambda a, b: a - b)
    same(subtract(values, values[::-1]), values - values[::-1])
    same(subtract.reduce(values), np.subtract.reduce(values))
    same(subtract.accumulate(values), np.subtract.accumulate(values))


def test_a_function_that_fills_its_output_can_reduce():
    @lw.guvectorize("(),()->()")
    def horner(total, digit, out):
        out[0] = 10 * total + digit

    same(horner.reduce([[1, 2, 3], [4, 5, 6]], axis=1), np.array([123, 456]))


def test_several_results():
    quotient, remainder = lw.guvectorize("(),()->(),()")(lambda a, b: (a // b, a % b))(A, 5)
    same(quotient, A // 5)
    same(remainder, A % 5)


@pytest.mark.parametrize(
    ("use", "error"),
    [
        (lambda: lw.guvectorize("(n)")(lambda a: a), ValueError),
        (lambda: lw.guvectorize("(n,)->()")(lambda a: a), ValueError),
        (lambda: lw.guvectorize("(n),(n)->()")(lambda a: a), TypeError),
        (lambda: lw.vectorize(["d->d"])(lambda a, b: a), TypeError),
        (lambda: lw.vectorize(["real(real)"])(lambda a: a), ValueError),
        (lambda: lw.vectorize(lambda: 1), TypeError),
    ],
)
def test_a_bad_description_is_refused(use, error):
    with pytest.raises(error):
        use()


def test_xarray_and_dask_accept_them():
    labelled = add(xarray.DataArray(A, dims=("x", "y", "z")), 1)
    assert labelled.dims == ("x", "y", "z")
    same(labelled.values, A + 1)
    lazy = dask.array.from_array(A, chunks=(1, 2, 4))
    same(add(lazy, 1).compute(), A + 1)
    same(dot(lazy, lazy).compute(), np.vecdot(A, A))


def test_a_tall_array_reduces_in_order():
    fold = lw.vectorize(lambda total, x: 0.5 * total - x)
    tall = np.random.default_rng(0).random((8200, 3))
    for options in ({}, {"axis": 0}, {"axis": 1}, {"initial": 0}, {"keepdims": False}):
        assert_array_equal(fold.reduce(tall, **options), np.ufunc.reduce(fold, tall, **options), strict=True)
    kernel = weakref.ref(fold.kernel)
    del fold
    gc.collect()
    assert kernel() is None


def test_the_processors_float_flags_raise_nothing():
    @lw.guvectorize("(n)->(n)")
    def ratios(a, out):
        for i in range(len(a)):
            out[i] = a[i] / a[i]

    with np.errstate(all="raise"):
        assert np.isnan(ratios(np.zeros((2, 40)))).all()
        assert np.isnan(lw.vectorize(lambda x: x / x)(np.zeros(9), out=np.zeros(9, np.float32))).all()
