"""Formats and scalars outside kernels, against Fraction."""

import math
import operator
import random
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest
from support.fixed_oracle import (
    OVERFLOWS,
    ROUNDINGS,
    converted,
    every_value,
    exact,
    quantize,
    random_format,
    random_raws,
    raw_or_none,
)

import lanewise as lw

Q15 = lw.Q(1, 15)
RELATIONS = (operator.lt, operator.le, operator.gt, operator.ge, operator.eq, operator.ne)


@pytest.mark.parametrize("rounding", ROUNDINGS)
def test_every_mode_on_every_small_value(rounding):
    values = every_value(lw.Q(3, 3)) + every_value(lw.UQ(2, 2))
    for overflow in OVERFLOWS:
        for kind in (lw.Q, lw.UQ):
            for bits in ((1, 0), (2, 1), (1, 3), (4, -1), (-1, 5), (7, -6)):
                fmt = kind(*bits, rounding, overflow)
                for x in values:
                    assert raw_or_none(fmt, x) == converted(x, fmt), (x, fmt)
                for x in values[::3]:
                    assert raw_or_none(fmt, float(x)) == quantize(exact(x), fmt), (x, fmt)


def test_random_formats():
    rng = random.Random(1)
    for _ in range(150):
        first, second, target = (random_format(rng) for _ in range(3))
        for raws in zip(random_raws(rng, first, 8), random_raws(rng, second, 8)[::-1], strict=True):
            a, b = first.from_raw(raws[0]), second.from_raw(raws[1])
            for operation in (operator.add, operator.sub, operator.mul):
                result = operation(a, b)
                assert exact(result) == operation(exact(a), exact(b))
                assert result.format.min <= result <= result.format.max
                assert raw_or_none(target, result) == converted(result, target)
            assert [exact(x) for x in (-a, +a, abs(a))] == [-exact(a), exact(a), abs(exact(a))]
            assert [holds(a, b) for holds in RELATIONS] == [holds(exact(a), exact(b)) for holds in RELATIONS]
            assert (float(a), int(a), round(a), hash(a)) == tuple(f(exact(a)) for f in (float, int, round, hash))
            assert Fraction(*a.as_integer_ratio()) == exact(a) == Fraction(str(a))
            if b:
                assert raw_or_none(lw.divide, a, b, target) == quantize(exact(a) / exact(b), target)


def test_numbers_of_every_type_quantize_alike():
    for value in (0.625, "0.625", " 625e-3 ", Fraction(5, 8), Decimal("0.625"), np.float32(0.625), np.float16(0.625)):
        assert Q15(value).raw == 20480
    assert lw.Q(8, 2)(np.int8(-3)) == lw.Q(8, 2)(-3) == -3
    assert lw.Q(1, 99)("0.1").raw == round(Fraction(2**99, 10))
    assert (Q15("1e999999999"), Q15("-1e-999999999"), Q15(-math.inf)) == (Q15.max, 0, -1)
    assert lw.Q(1, 15, "floor")("-1e-999999999").raw == -1


def test_only_declared_values_keep_their_format():
    acc = Q15(0.75)
    acc += Q15(0.5)
    assert (acc.format, acc) == (Q15, Q15.max)
    grown = Q15(0.75) + 0
    grown += Q15(0.5)
    assert grown == 1.25
    item = Q15.array([0.5])[0]
    item *= Q15.from_raw(1)
    assert (item.format, item) == (Q15, 0)


def test_plain_operands_are_exact():
    x = Q15(0.5)
    assert [x * 2, x * 1.0, 1.25 - x, x + 2**100, np.int16(3) * x, np.float32(0.5) * x, x / 4, x / -0.5, x**3] == [
        *(1, 0.5, 0.75, Fraction(2**101 + 1, 2), 1.5, 0.25, 0.125, -1, 0.125)
    ]
    assert all(isinstance(result, lw.Fixed) for result in (np.float64(0.5) * x, np.int64(1) + x))
    assert x < 1 and Q15(0.1) != 0.1 and Q15(0.1) > 0.1 and x < math.inf and x == Fraction(1, 2)
    assert [holds(x, math.nan) for holds in RELATIONS] == [False] * 5 + [True]
    assert {x: "found"}[0.5] == "found"


def test_shifts_stay_within_the_format():
    assert [Q15.from_raw(-3) >> k for k in (0, 1, 99)] == [Q15.from_raw(raw) for raw in (-3, -2, -1)]
    assert [Q15(0.25) << k for k in (1, 2, 10**9)] == [0.5, Q15.max, Q15.max]
    assert lw.Q(1, 15, overflow="wrap")(0.25) << 2 == -1
    shifted = Q15(0.5) >> 1
    shifted += 1
    assert shifted == Q15.max
    assert (Q15(0.5) * 1) << 4 == 8


def test_bits():
    x = lw.Q(4, 4).from_raw(-0x5B)  # 1010 0101
    assert (x.bits(7, 4), x.bits(2), x.bits(7, 4).format) == (0b1010, 1, lw.UQ(4, 0))
    assert x.reinterpret(lw.UQ(8, 0)) == 0xA5
    assert [Q15.from_raw(raw).leading_signs() for raw in (0, -1, 1, -32768, 0x2000, -0x4000)] == [15, 15, 14, 0, 1, 1]
    assert lw.UQ(8, 0)(3).leading_signs() == 6


def test_printing():
    assert repr(Q15(-0.375)) == "Q(1, 15)(-0.375)"
    assert repr(lw.UQ(8, -2, "floor", "wrap")(12)) == "UQ(8, -2, rounding='floor', overflow='wrap')(12)"
    assert (str(Q15.from_raw(1)), f"{Q15(0.3):.3f}") == ("0.000030517578125", "0.300")
    wide = lw.Q(1, 100)("0.1")
    assert eval(repr(wide), {"Q": lw.Q}).raw == wide.raw


def test_formats_are_values():
    assert lw.Q(1, 15) is lw.Q(np.int8(1), 15, "ties_even", overflow="saturate")
    assert len({Q15, lw.Q(1, 15), lw.UQ(1, 15), lw.Q(1, 15, "floor")}) == 3
    assert (Q15(0) * Q15(0)).format == lw.Q(2, 30)


@pytest.mark.parametrize(
    ("result", "expected"),
    [
        (lambda: lw.Q(1, 31)(lw.Q(1, 31)(0.5) * lw.Q(1, 31).from_raw(2)).raw, 1),
        (lambda: lw.Q(1, 31)(lw.Q(1, 31)(-1) * lw.Q(1, 31)(-1)).raw, 0x7FFFFFFF),
        (lambda: lw.Q(1, 11)(1.2124e-16), 0),
        (lambda: lw.Q(100, 0)(np.int64(-1)), -1),
        (lambda: lw.Q(14, 0)(lw.Q(17, 15)(7961.625)), 7962),
        (lambda: lw.Q(4, 0, overflow="wrap")(lw.Q(4, 0)(2) - 8), -6),
        (lambda: Q15(lw.Q(1, 63)(0.99999)), Q15.max),
    ],
)
def test_faults_that_other_libraries_had(result, expected):
    assert result() == expected


@pytest.mark.parametrize(
    ("attempt", "error", "message"),
    [
        (lambda: lw.Q(0, 0), ValueError, "0 bits.*from 1 to 128"),
        (lambda: lw.UQ(100, 29), ValueError, "129 bits"),
        (lambda: lw.Q(10**9, 1 - 10**9), ValueError, "scaled too far"),
        (lambda: lw.Q(1.0, 15), TypeError, "must be integers"),
        (lambda: lw.Q(1, 15, "nearest"), ValueError, "unknown rounding 'nearest'.*ties_even"),
        (lambda: lw.Q(1, 15, overflow="clip"), ValueError, "unknown overflow"),
        (lambda: Q15.from_raw(0x8000), ValueError, "-32768 to 32767.*reinterpret"),
        (lambda: Q15.from_raw(0.5), TypeError, "takes integers"),
        (lambda: Q15(math.nan), ValueError, "NaN"),
        (lambda: Q15("nan"), ValueError, "NaN"),
        (lambda: Q15("half"), ValueError, "not a decimal number"),
        (lambda: Q15([0.5]), TypeError, r"\.array"),
        (lambda: Q15(1j), TypeError, "complex"),
        (lambda: lw.Q(1, 15, overflow="wrap")(math.inf), OverflowError, "infinity"),
        (lambda: lw.Q(1, 15, overflow="error")(1), OverflowError, "add integer bits"),
        (lambda: Q15(0.5) * 0.1, TypeError, "0.1; give it a format"),
        (lambda: Q15(0.5) / 3, TypeError, "lw.divide"),
        (lambda: Q15(0.5) / Q15(0.5), TypeError, "lw.divide"),
        (lambda: 2 / Q15(0.5), TypeError, "lw.divide"),
        (lambda: Q15(0.5) / 0, ZeroDivisionError, "by zero"),
        (lambda: lw.divide(1, Q15(0), Q15), ZeroDivisionError, "by zero"),
        (lambda: lw.divide(1, 2, float), TypeError, "expected a real fixed-point format"),
        (lambda: Q15(0.5) >> -1, ValueError, "negative shift"),
        (lambda: Q15(0.5).bits(16, 0), ValueError, "15 down to 0"),
        (lambda: Q15(0.5).reinterpret(lw.Q(1, 7)), ValueError, "same width"),
        (lambda: lw.Q(64, 64)(1) ** 4 + 1, OverflowError, "513 bits.*quantize"),
    ],
)
def test_bad_input(attempt, error, message):
    with pytest.raises(error, match=message):
        attempt()
