"""NumPy's functions, against NumPy: over dtypes, ranks, strides, empty arrays and NaN."""

import math
import os

import numpy as np
import pytest
from support.generator.comparison import define
from support.oracle import agrees, compiled

import lanewise as lw

OF_ANY_RANK = (
    *("np.sum(a)", "a.prod()", "a.mean()", "np.var(a)", "a.std(ddof=1)", "a.min()", "np.max(a)", "a.argmin()"),
    *("np.argmax(a)", "a.any()", "np.all(a)", "np.cumsum(a)", "np.count_nonzero(a)", "np.ptp(a)", "3 in a"),
    *("np.nansum(a)", "np.nanmean(a)", "np.nanstd(a)", "np.nanmin(a)", "np.nanmax(a)", "np.linalg.norm(a)"),
    *("np.sort(a)", "np.argsort(a, kind='stable')", "np.unique(a)", "np.median(a)", "np.percentile(a, 37.0)"),
    *("np.nonzero(a)", "np.argwhere(a)", "np.where(a > 1, a, 0)", "np.clip(a, 0, 3)", "np.diff(a, 2, axis=0)"),
    *("a.copy()", "a.astype(np.float32)", "a.flatten()", "np.flip(a)", "np.roll(a, 2)", "np.repeat(a, 2)"),
    *("np.concatenate((a, a * 2))", "np.append(a, 1)", "np.stack((a, a), -1)", "np.vstack((a, a))", "np.array([a, a])"),
    *("np.take(a, [0, -1])", "np.round(a * 1.5, 1)", "np.isclose(a, a[::-1])", "np.array_equal(a, a[::-1])"),
    *("a @ a.T", "np.diag(a)", "np.ascontiguousarray(a)", "np.nan_to_num(a)", "np.isin(a, a[:2] * 2)"),
    *("np.average(a, weights=a * 0 + 2)", "a[:1].item()"),
)
OF_VECTORS = (
    *("np.searchsorted(np.sort(a), a, side='right')", "np.convolve(a, a[:3])", "np.convolve(a[:4], a, 'same')"),
    *("np.convolve(a, a[:4], mode='valid')", "np.cross(a[:3], a[1:4])", "np.linalg.norm(a, len(a) % 4)"),
    *("np.bincount(a.astype(np.uint8) % 5)", "np.outer(a, a)", "np.interp(a, (-1, 0, 2.0), (1, 5, 2))"),
    *(
        "np.quantile(a, (0.0, 0.3, 1.0))",
        "np.column_stack((a, a))",
        "np.partition(a, 0)[:1]",
        "math.prod(a[:3], start=a.dtype.type(1))",
    ),
    *("np.digitize(a, np.sort(a[:3])[::-1])", "np.digitize(a, np.nan_to_num(a[:3]), True)"),
)
OF_MATRICES = (
    *("a.sum(0)", "a.sum(axis=-1, keepdims=True)", "a.mean(0)", "a.var(1)", "a.min(0)", "a.argmax(0)", "a.any(1)"),
    *("a.cumsum(0)", "np.sort(a, 0)", "np.median(a, 1)", "np.linalg.norm(a, axis=1)", "a[:, 0] @ a", "a @ a[0]"),
    *("np.trace(a)", "np.hstack((a, a))", "np.nanmax(a, 1)", "np.swapaxes(a, 0, 1)", "np.take(a, 0, 1)"),
    *("np.triu(a)", "np.tril(a, -1)"),
)
# These are compositions of the functions above.
OF_ANY_RANK += (
    *("np.nanargmax(a)", "np.nanmedian(a)", "np.nanpercentile(a, 30.0)", "np.nanprod(a)", "np.nancumsum(a)"),
    *("np.histogram(a, 4)", "np.histogram(a, (0, 1, 3), weights=a)", "np.unique(a, True, True, True)"),
    *("np.tile(a, (2, 1))", "np.repeat(a, n % 3, axis=0)", "np.delete(a, (0, -1), 0)", "np.kron(a, a[:2])"),
    *("np.trapezoid(a, a * 2)", "np.gradient(a, 0.5)", "np.diff(a, prepend=0)", "np.maximum.accumulate(a)"),
    *("np.intersect1d(a, a[::2])", "np.setdiff1d(a, a[::2])", "np.select([a > 1, a < 0], [a, a * 2])"),
    *("np.broadcast_to(a, (2, *a.shape))", "a.view(np.uint8)", "a.reshape(-1, order='F')", "np.full(a.shape, a)"),
    *("np.unravel_index(a.argmax(), a.shape)", "np.take_along_axis(a, a.argmax(0, keepdims=True), 0)"),
    "a.flags.c_contiguous, a.flags.f_contiguous, a.flat[-1], a.flat[0].sum(), np.squeeze(a[None], 0)",
)
OF_VECTORS += (
    "np.triu(a), np.tril(a, 1)",
    *("np.correlate(a[:4], a, 'same')", "np.meshgrid(a, a[1:])", "np.polyval((1, 2.5), a)", "np.diag(a, n % 3 - 1)"),
    "np.lib.stride_tricks.sliding_window_view(a, 3).max(1), np.round(a, 1, np.empty_like(a))",
    "np.lib.stride_tricks.as_strided(a, (n // 2, 2), (2 * a.strides[0], a.strides[0])) * 2",
    "np.interp(np.sort(a), (-1, 0, 2.0), (1, 5, 2), left=7)",
)
OF_MATRICES += (
    *("a.sum(n % 5 - 2)", "np.argsort(a, 0, 'stable')", "np.trace(a, 1)", "np.linalg.norm(a, np.inf)", "np.cov(a)"),
    *("a.sum(0, where=a > 0, initial=2)", "np.max(a, 1, where=a < 2, initial=1)"),
    *("np.stack((a, a * 2)) @ a.T", "np.fill_diagonal(a, a[0] * 2)", "np.average(a, 0, a[:, 0] * 0 + 2)"),
)
FROM_A_LENGTH = (
    *("np.arange(n)", "np.arange(n, 0, -2)", "np.arange(0.1, n, 0.3)", "np.arange(1, n, 2, np.int16)"),
    *("np.linspace(0.1, 7, n)", "np.linspace(0, 1, n, endpoint=False)", "np.eye(n, 3, 1)", "np.identity(n, int)"),
    *("np.array([[1, 2.0], [3, n]])", "np.array((n, 2), np.uint8)", "np.float32(n).view(np.int32)"),
    "np.triu_indices(n, 1)",
)
IN_OUR_ORDER = (
    "sum",
    "mean",
    "var",
    "std",
    "norm",
    "@",
    "convolve",
    "trace",
    "percentile",
    "quantile",
    "prod",
    "average",
    "cov",
    "trapezoid",
)


def sample(shape, dtype, with_nan=False):
    """Quarters, so that sums that cancel are exact in any order."""
    whole = np.random.default_rng(0).integers(-5, 9, shape)
    a = (whole / 4 if np.dtype(dtype).kind == "f" else whole).astype(dtype)
    if with_nan and a.size and a.dtype.kind == "f":
        a.flat[a.size // 2] = np.nan
    return a


def check(expression, arguments):
    tolerance = 1e-5 if any(word in expression for word in IN_OUR_ORDER) else 0
    kernel = define(f"def kernel(a):\n    n = len(a)\n    return {expression}")
    agrees(kernel, *[(a,) for a in arguments], rtol=tolerance)


def vectors(dtype):
    return [sample(n, dtype, with_nan) for n in (0, 1, 5, 16, 53, 300) for with_nan in (False, True)]


def matrices(dtype):
    return [sample(shape, dtype, with_nan) for shape in ((0, 3), (3, 0), (4, 5), (9, 37)) for with_nan in (False, True)]


def turned(dtype):
    return [sample((4, 19), dtype, with_nan).T for with_nan in (False, True)]


def strided(dtype):
    return [sample((8, 19), dtype, with_nan)[::2, ::-1] for with_nan in (False, True)]


def _cases(expressions, makers):
    """Every function meets every kind of input if LANEWISE_THOROUGH is set; otherwise they take turns."""
    inputs = [(maker, dtype) for dtype in (np.float64, np.int16, np.float32, np.uint8) for maker in makers]
    for turn, expression in enumerate(expressions):
        for maker, dtype in inputs if os.environ.get("LANEWISE_THOROUGH") else [inputs[turn % len(inputs)]]:
            yield pytest.param(expression, maker, dtype, id=f"{expression}-{maker.__name__}-{dtype.__name__}")


@pytest.mark.parametrize(
    ("expression", "maker", "dtype"),
    [
        *_cases(OF_ANY_RANK, (vectors, matrices, strided)),
        *_cases(OF_VECTORS, (vectors,)),
        *_cases(OF_MATRICES, (matrices, turned, strided)),
    ],
)
def test_functions(expression, maker, dtype):
    check(expression, maker(dtype))


def test_arrays_from_nothing():
    check(", ".join(FROM_A_LENGTH), [np.zeros(n) for n in (0, 1, 2, 7)])


def test_ufuncs_that_take_floats_apart():
    def kernel(a):
        return np.modf(a), np.frexp(a), np.ldexp(a, 3), np.spacing(a), np.subtract.outer(a, a[:2])

    agrees(kernel, (np.array([0, -0.0, 1e-40, -2.75, 3e38, np.inf, np.nan], np.float32),))


def test_a_long_convolution_is_accurate():
    for count in (700, 20_000):
        a = np.full(count + 40, 0.1, np.float32)
        sums = compiled(lambda a, v: np.convolve(a, v, "valid"))(a, np.ones(count, np.float32))
        np.testing.assert_allclose(sums, count * float(a[0]), rtol=5e-7)


def test_windows():
    agrees(lambda n: (np.hanning(n) + 1, np.blackman(n) + 1, np.sinc(np.hamming(n)) + 1), (0,), (1,), (8,), rtol=1e-14)


def test_small_linear_systems():
    def kernel(a, b):
        return np.linalg.solve(a, b), np.linalg.inv(a), np.linalg.det(a), np.linalg.cholesky(a @ a.T)

    a = np.random.default_rng(0).standard_normal((9, 9))
    singular, oblong, too_short = (np.ones((9, 9)), a[0]), (a[1:], a[0, 1:]), (a, a[0, 1:])
    agrees(kernel, (a, a[0]), singular, oblong, too_short, rtol=1e-9)


def test_an_axis_that_is_chosen_at_run_time():
    agrees(lambda a, axis: a.max(axis), *[(sample((2, 3, 4), np.int16), axis) for axis in range(-4, 4)])


def test_a_long_sum_is_as_accurate_as_numpys_and_the_same_without_vectors():
    def kernel(a):
        return np.sum(a * 1)

    for a in (np.full(3_000_001, 0.1, np.float32), np.random.default_rng(0).random(100_003)):
        exact, ours = math.fsum(a.astype(float)), compiled(kernel)(a)
        assert abs(float(ours) - exact) <= max(abs(float(a.sum()) - exact), 2 * np.spacing(ours))
        assert ours == compiled(kernel, simd=False)(a)


def test_an_infinite_sum():
    agrees(lambda a: a.sum(), (np.append(np.ones(600), np.inf),), (np.append(-np.inf, np.ones(600)),))


def test_large_sorts_and_products_go_to_numpy():
    def kernel(a, b):
        b[0].sort()
        return (a + 1) @ b, a[0] @ b, np.argsort(b[1] + np.arange(b.shape[1]) / 1024)

    unaligned = np.zeros(600 * 40 * 8 + 1, np.uint8)[1:].view(np.float64).reshape(600, 40)
    unaligned[:] = b = sample((600, 40), np.float64)
    a = sample((3, 600), np.float64)
    agrees(kernel, (a, b), (a, unaligned), (a[:, :9].copy(), b[:9]))
    assert "numpy.matmul" in compiled(kernel).ir(a, b)


def test_a_ufunc_of_ours():
    @lw.vectorize(cache=False)
    def spread(x, y):
        return x - y if x > y else y * 2

    agrees(lambda a: (spread(a, 0.5) + 1, spread(1, 2)), (sample(9, np.float32),))
