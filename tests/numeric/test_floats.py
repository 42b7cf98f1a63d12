"""Float formats against NumPy and Fraction."""

import math
import random
from fractions import Fraction

import numpy as np
import pytest

from lanewise.numeric.floats import DOUBLE, HALF, SINGLE

FORMATS = [(HALF, np.float16, np.uint16), (SINGLE, np.float32, np.uint32), (DOUBLE, np.float64, np.uint64)]


def random_patterns(format, count):
    rng = random.Random(format.width)
    return [rng.getrandbits(format.width) >> rng.choice((0, 0, 0, format.exponent_bits)) for _ in range(count)]


@pytest.mark.parametrize(("format", "dtype", "unsigned"), FORMATS)
def test_values_agree_with_numpy_both_ways(format, dtype, unsigned):
    for bits in [0, format.sign_bit, format.infinity, *random_patterns(format, 500)]:
        value = unsigned(bits).view(dtype)
        assert format.is_nan(bits) == np.isnan(value)
        if not np.isnan(value):
            assert format.to_float(bits) == value
            assert format.from_float(float(value)) == bits


@pytest.mark.parametrize(("format", "dtype", "unsigned"), FORMATS[:2])
def test_halfway_cases_round_as_in_numpy(format, dtype, unsigned):
    for bits in [0, 1, format.infinity - 1, *random_patterns(format, 300)]:
        if format.is_finite(bits):
            significand, exponent = format.decompose(bits)
            halfway = math.ldexp(2 * significand + 1, exponent - 1)
            for value in (math.nextafter(halfway, -math.inf), halfway, math.nextafter(halfway, math.inf)):
                with np.errstate(over="ignore"):
                    assert format.convert(DOUBLE.from_float(value), DOUBLE) == dtype(value).view(unsigned)


def test_a_wide_integer_is_rounded_once():
    just_above_a_tie = 2**62 + 2**38 + 1
    assert SINGLE.to_float(SINGLE.compose(just_above_a_tie)) == 2**62 + 2**39
    assert np.float32(float(just_above_a_tie)) == 2**62


def test_a_signalling_nan_keeps_its_payload_through_a_wider_format():
    assert DOUBLE.convert(0x7FA00001, SINGLE) == 0x7FF4000020000000
    assert SINGLE.convert(0x7FF4000020000000, DOUBLE) == 0x7FA00001
    assert SINGLE.is_nan(SINGLE.convert(DOUBLE.infinity | 1, DOUBLE))


def test_fused_multiply_add_rounds_the_exact_result():
    rng = random.Random(1)
    for _ in range(300):
        a, b = rng.uniform(-4, 4), rng.uniform(-4, 4)
        c = rng.choice((-a * b, rng.uniform(-1, 1)))
        result = DOUBLE.fused_multiply_add(*map(DOUBLE.from_float, (a, b, c)))
        assert DOUBLE.to_float(result) == float(Fraction(a) * Fraction(b) + Fraction(c))
