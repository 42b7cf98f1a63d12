"""`%`, `//` and `fmod` take a short cut when the quotient is small, and must still give NumPy's bits."""

import numpy as np
import pytest

import lanewise as lw


def remainders(x, y, out):
    for i in range(len(x)):
        out[0, i], out[1, i], out[2, i] = x[i] % y[i], x[i] // y[i], np.fmod(x[i], y[i])


@pytest.mark.parametrize("simd", [True, False])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_near_multiples_and_at_the_extremes(dtype, simd):
    random, limits, count = np.random.default_rng(0), np.finfo(dtype), 20_000
    specials = [0.0, -0.0, 1, -1, np.inf, -np.inf, np.nan, limits.max, limits.tiny, limits.smallest_subnormal]
    with np.errstate(all="ignore"):
        y = (random.standard_normal(count) * 2.0 ** random.integers(limits.minexp - 9, limits.maxexp, count)).astype(
            dtype
        )
        x = (y * np.round(random.standard_normal(count) * 2.0 ** random.integers(0, 60, count))).astype(dtype)
        x = np.nextafter(x, x * random.integers(0, 3, count).astype(dtype))
        x[:100], y[:100] = np.repeat(specials, 10), np.tile(specials, 10)
        expected = np.array([x % y, x // y, np.fmod(x, y)])
    out = np.empty_like(expected)
    lw.jit(remainders, simd=simd)(x, y, out)
    np.testing.assert_array_equal(out, expected)
    assert np.array_equal(np.signbit(out[out == 0]), np.signbit(expected[out == 0]))
