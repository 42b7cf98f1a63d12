"""The math functions: accuracy against mpmath, special values against NumPy, and the same bits everywhere."""

import math

import numpy as np
import pytest
from support.math_cases import NAMES, hard_arguments, mapping_kernel, numpy_function, special_arguments, worst_error

import lanewise as lw
from lanewise.library.catalog import MODULE_OF, math_function

every_dtype = pytest.mark.parametrize("dtype", [np.float32, np.float64])
every_function = pytest.mark.parametrize("name", NAMES)


@pytest.fixture(autouse=True)
def quiet_numpy():
    with np.errstate(all="ignore"):
        yield


def assert_same_bits(actual, expected):
    """Any NaN is as good as another."""
    np.testing.assert_array_equal(actual, expected, strict=True)
    np.testing.assert_array_equal(np.signbit(actual) & (actual == 0), np.signbit(expected) & (expected == 0))


def assert_right(name, results, columns):
    """NumPy says where the result is NaN, infinite or zero; elsewhere mpmath measures the error."""
    ordinary = np.all([np.isfinite(column) & (column != 0) for column in columns], axis=0)
    expected = numpy_function(name)(*(column[~ordinary].astype(np.float64) for column in columns))
    assert_same_bits(results[~ordinary], expected.astype(results.dtype))
    error, arguments = worst_error(name, results[ordinary], [column[ordinary] for column in columns])
    assert error < 1, arguments


def mixed_arguments(name, dtype, count):
    """Hard and special arguments in random order, so that rare lanes sit among usual ones."""
    columns = np.concatenate([hard_arguments(name, dtype, count), special_arguments(name, dtype)], axis=1)
    return list(np.ascontiguousarray(np.random.default_rng(0).permutation(columns, axis=1)))


def test_every_function_is_tested():
    assert sorted(NAMES) == sorted(MODULE_OF)


@every_dtype
@every_function
def test_within_one_ulp_and_the_same_in_vector_and_scalar_code(name, dtype):
    columns = mixed_arguments(name, dtype, 60)
    run = mapping_kernel(name)
    results = run(*columns)
    assert_right(name, results, columns)
    one_by_one = [run(*(column[i : i + 1] for column in columns)) for i in range(len(results))]
    assert_same_bits(results, np.concatenate(one_by_one))


@every_dtype
@every_function
def test_without_fused_multiply_add(name, dtype, monkeypatch):
    """There the compiled code does just what the library does as plain Python."""
    monkeypatch.setenv("LANEWISE_CPU", "x86-64")
    columns = mixed_arguments(name, dtype, 30)
    results = mapping_kernel(name)(*columns)
    assert_right(name, results, columns)
    some = [column[:150] for column in columns]
    assert_same_bits(results[:150], np.array(list(map(math_function(name), *some))))


@pytest.mark.parametrize("name", ["exp", "log", "sin", "erf", "pow"])
def test_loops_are_vectorized_and_call_no_c_library(name):
    arguments = [np.ones(100)] * (2 if name == "pow" else 1)
    kernel = mapping_kernel(name).kernel
    assert kernel.explain(np.empty(100), *arguments).loops[0].vectorized
    assert f"@{name}(" not in kernel.ir(np.empty(100), *arguments)


@pytest.mark.parametrize("name", ["exp", "sin", "pow"])
def test_fastmath_leaves_the_functions_alone(name):
    columns = mixed_arguments(name, np.float64, 100)
    assert_same_bits(mapping_kernel(name, fastmath=True)(*columns), mapping_kernel(name)(*columns))


@every_dtype
def test_results_that_are_representable_are_exact(dtype):
    info = np.finfo(dtype)
    exponents = np.arange(info.minexp - info.nmant, info.maxexp)
    powers_of_two = np.ldexp(dtype(1), exponents)
    assert_same_bits(mapping_kernel("exp2")(exponents.astype(dtype)), powers_of_two)
    assert_same_bits(mapping_kernel("log2")(powers_of_two), exponents.astype(dtype))
    decades = range(11 if dtype is np.float32 else 23)
    assert mapping_kernel("log10")(np.array([float(10**n) for n in decades], dtype)).tolist() == list(decades)
    cases = [(x, n, x**n) for x in range(-100, 100) for n in range(1, 54) if abs(x**n) < 2 ** (info.nmant + 1)]
    x, n, power = np.array(cases, dtype).T.copy()
    assert_same_bits(mapping_kernel("pow")(x, n), power)


@every_dtype
@pytest.mark.parametrize("exponent", [3, 32, -2, -31, 1.5, -0.5, -5.5])
def test_a_simple_constant_power_is_multiplied_out(exponent, dtype):
    @lw.jit(cache=False)
    def power(x):
        out = np.empty_like(x)
        for i in range(len(x)):
            out[i] = x[i] ** exponent
        return out

    info = np.finfo(dtype)
    near_the_ends = 2 ** (
        np.random.default_rng(0).uniform(info.minexp - info.nmant - 2, info.maxexp + 1, 300) / exponent
    )
    x = np.concatenate([mixed_arguments("atan", dtype, 30)[0], near_the_ends.astype(dtype)])
    assert_right("pow", power(x), [x, np.full_like(x, exponent)])


@every_dtype
def test_an_integer_argument_as_the_exponent(dtype):
    @lw.jit(cache=False)
    def power(x, exponent):
        out = np.empty_like(x)
        for i in range(len(x)):
            out[i] = x[i] ** exponent
        return out

    info, random = np.finfo(dtype), np.random.default_rng(0)
    for exponent in (-3, 1, 2, 3, 6, 13, 31, 32):
        spread = 2 ** (random.uniform(info.minexp - info.nmant - 2, info.maxexp + 1, 60) / exponent)
        x = np.concatenate([mixed_arguments("atan", dtype, 10)[0], -spread.astype(dtype)])
        assert_right("pow", power(x, exponent), [x, np.full_like(x, exponent)])
    assert np.all(power(x, 0) == 1)


def test_the_math_module_still_raises():
    @lw.jit(cache=False)
    def fill(out, x):
        for i in range(len(x)):
            out[i] = math.log(x[i]) + math.exp(x[i])

    for bad, exception in [(0.0, ValueError), (710.0, OverflowError)]:
        out, x = np.zeros(100), np.ones(100)
        x[70] = bad
        with pytest.raises(exception):
            fill(out, x)
        np.testing.assert_allclose(out, [math.e] * 70 + [0] * 30, rtol=1e-15)
