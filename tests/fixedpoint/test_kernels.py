"""Fixed point in kernels: undecorated, scalar and vectorized, against Fraction."""

import math
import random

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
)

import lanewise as lw

Q15 = lw.Q(1, 15)
Acc = lw.Q(10, 30)
QUIET = OVERFLOWS[:-1]


def three_ways(function):
    return function, lw.jit(simd=False)(function), lw.jit(function)


def array_of(rng, fmt, count=70):
    return fmt.from_raw(random_raws(rng, fmt, count))


def raws(array):
    return array.raw.tolist()


def store_in_each(x, outputs):
    for i in range(len(x)):
        for out in outputs:
            out[i] = x[i]


@pytest.mark.parametrize("overflow", QUIET)
@pytest.mark.parametrize("kind", [lw.Q, lw.UQ])
def test_every_mode_on_every_small_value(kind, overflow):
    x = lw.Q(4, 4).array(every_value(lw.Q(4, 4)))
    formats = [kind(2, 1, rounding, overflow) for rounding in ROUNDINGS]
    expected = [[converted(value, fmt) for value in x] for fmt in formats]
    for kernel in three_ways(store_in_each)[1:]:
        outputs = tuple(fmt.zeros(len(x)) for fmt in formats)
        kernel(x, outputs)
        assert [raws(out) for out in outputs] == expected


def arithmetic(a, b, out, order):
    for i in range(len(a)):
        x, y = a[i], b[i]
        out[0, i], out[1, i], out[2, i], out[3, i], out[4, i] = x + y, x - y, x * y, -abs(x), x
        order[i] = (x < y) + 2 * (x == y) + 4 * (x >= y)


def rest(a, b, out, floats, shifted):
    for i in range(len(a)):
        floats[i] = float(a[i] * b[i])
        out[0, i] = lw.divide(a[i], b[i], out.format) if b[i] else out.format(0)
        out[1, i] = floats[i]
        shifted[0, i], shifted[1, i] = a[i] >> 2 * i, a[i] << 2 * i


def check_random_formats(seed):
    rng = random.Random(seed)
    first, second, target = (random_format(rng, overflows=QUIET) for _ in range(3))
    a, b = array_of(rng, first), array_of(rng, second)
    pairs = [(exact(x), exact(y)) for x, y in zip(a, b, strict=True)]
    sum_bits, product_bits = max(first.frac_bits, second.frac_bits), first.frac_bits + second.frac_bits
    expected = [
        [quantize(x + y, target, sum_bits) for x, y in pairs],
        [quantize(x - y, target, sum_bits) for x, y in pairs],
        [quantize(x * y, target, product_bits) for x, y in pairs],
        [quantize(-abs(x), target, first.frac_bits) for x, _ in pairs],
        [quantize(x, target, first.frac_bits) for x, _ in pairs],
    ]
    for kernel in three_ways(arithmetic):
        out, order = target.zeros((5, len(a))), np.zeros(len(a), np.int8)
        kernel(a, b, out, order)
        assert raws(out) == expected, (first, second, target)
        assert order.tolist() == [(x < y) + 2 * (x == y) + 4 * (x >= y) for x, y in pairs]

    out, floats, shifted = target.zeros((2, len(a))), np.zeros(len(a)), first.zeros((2, len(a)))
    lw.jit(rest)(a, b, out, floats, shifted)
    assert floats.tolist() == [float(x * y) for x, y in pairs]
    assert raws(out) == [[quantize(x / y if y else 0, target) for x, y in pairs], [quantize(f, target) for f in floats]]
    assert raws(shifted) == [
        [quantize(exact(first.from_raw(x.raw >> 2 * i)), first) for i, x in enumerate(a)],
        [quantize(x * 4**i, first) for i, (x, _) in enumerate(pairs)],
    ]


@pytest.mark.parametrize("seed", range(8))
def test_random_formats(seed):
    check_random_formats(seed)


SPECIAL_FLOATS = [0.0, -0.0, 5e-324, -5e-324, 1e-310, 1.2124e-16, 0.5, -0.5, 1.0, -1.5, 2.0**63, -1e300, 1.7e308]


@pytest.mark.parametrize(
    "fmt",
    [
        *(lw.Q(1, 15, "ceil"), lw.UQ(0, 32, "ties_away", "wrap"), lw.Q(64, 0, "floor"), lw.Q(8, -4, "jam")),
        *(lw.Q(-1000, 1100), lw.Q(1030, -1000, "away_from_zero"), lw.Q(3, 9, overflow="numeric_std")),
    ],
    ids=repr,
)
def test_floats_at_the_extremes(fmt):
    @lw.jit
    def there_and_back(values, out, back, order):
        for i in range(len(values)):
            out[i] = values[i]
            back[i] = float(out[i] / 256)
            order[i] = (out[i] < values[i]) + 2 * (values[i] == out[i])

    ties = [math.ldexp(k + 0.5, -fmt.frac_bits) for k in range(-3, 3)]
    infinities = [math.inf, -math.inf] if fmt.overflow == "saturate" else []
    values = np.array([*SPECIAL_FLOATS, *ties, *infinities] * 4)
    out, back, order = fmt.zeros(len(values)), np.zeros(len(values)), np.zeros(len(values), np.int8)
    there_and_back(values, out, back, order)
    assert raws(out) == [quantize(v, fmt) if math.isfinite(v) else fmt(v).raw for v in values]
    assert back.tolist() == [float(exact(x) / 256) for x in out]
    assert order.tolist() == [(exact(x) < v) + 2 * (exact(x) == v) for x, v in zip(out, values.tolist(), strict=True)]


def fir(x, taps, accumulator):
    y = Q15.zeros(len(x) - len(taps) + 1)
    for i in range(len(y)):
        acc = accumulator(0)
        for k in range(len(taps)):
            acc += x[i + k] * taps[k]
        y[i] = acc
    return y


@pytest.mark.parametrize("accumulator", [lw.Q(6, 30), lw.Q(2, 30), lw.Q(3, 30, overflow="wrap"), lw.Q(3, 13)], ids=repr)
def test_an_accumulator_saturates_in_order(accumulator):
    """Q(6, 30) is safe for 31 taps and no more. The signs make it saturate and then come back."""
    kernel = lw.jit(fir)
    for count in (3, 31, 32, 70):
        taps = Q15.array([-1] * (count // 2 + 1) + [Q15.max] * (count // 2 - 1))
        x = Q15.array([-1] * (count + 3) + random.Random(count).choices([-1, 0.5, -0.99], k=33))
        result = kernel(x, taps, accumulator)
        assert (result.format, raws(result)) == (Q15, raws(fir(x, taps, accumulator)))


GAIN = Q15(0.75)


def language(x, scale, n):
    peak, total, phase = 0, Acc(0), lw.UQ(0, 12, overflow="wrap")(0)
    for value in x:
        peak = max(peak, abs(value))
        total -= min(max(value * GAIN, -0.25), 0.5) / 4 + value * n
        total *= 0.5
        phase += Q15("0.3")
        if value > 0.1 and value.bits(0):
            total >>= 1
    grown = scale * scale
    grown += scale
    numbers = phase.raw, int(total * 100), round(total * 7), scale.leading_signs(), float(peak), x.raw[1]
    return peak, total, grown, phase.reinterpret(lw.Q(12, 0)), Q15.from_raw(n), scale.format.max, numbers


def test_the_language():
    x, kernel = array_of(random.Random(3), Q15), lw.jit(language)
    for scale in (Q15(-0.3), lw.Q(40, 60)("1e-5"), Q15(0.5) * 3):
        got, expected = kernel(x, scale, -5), language(x, scale, -5)
        assert got == expected
        assert [(v.format, v.declared) for v in got[1:-1]] == [(v.format, v.declared) for v in expected[1:-1]]


def test_a_whole_array_expression_stays_exact():
    def update(x, y):
        product = x * x
        product += x * 8
        y += product
        return product, y

    x, kernel = Q15.array([0.5, 0.25, -1]), lw.jit(update)
    for make in (x.copy, lambda: x + 0):
        got, expected = kernel(x, make()), update(x, make())
        assert [(a.format, a.declared, raws(a)) for a in got] == [(a.format, a.declared, raws(a)) for a in expected]


def test_ratios():
    ratio = lw.jit(lambda x: x.as_integer_ratio())
    for x in (*every_value(lw.Q(2, 3)), lw.UQ(8, -2)(12), lw.Q(60, 60)(-2.5)):
        assert ratio(x) == exact(x).as_integer_ratio()
    with pytest.raises(OverflowError, match="64 bits"):
        ratio(lw.Q(1, 99).from_raw(1))


def test_bits_outside_the_format_are_ignored():
    table = np.arange(16)
    x = lw.UQ(4, 0).zeros(40)
    x.raw[:] = 0xF3

    def look_up(x):
        total = 0
        for value in x:
            total += table[value.raw]
        return total

    assert lw.jit(look_up)(x) == look_up(x) == 120


def copy(source, out):
    for i in range(len(source)):
        out[i] = source[i]


def quotients(source, out):
    for i in range(len(source)):
        out[i] = lw.divide(0.125, source[i], out.format)


@pytest.mark.parametrize(
    ("function", "source", "fmt", "error", "message"),
    [
        (
            copy,
            lw.Q(2, 14).array([0.5] * 37 + [1] + [0.5] * 60),
            lw.Q(1, 7, overflow="error"),
            OverflowError,
            "doesn't fit",
        ),
        (copy, np.array([0.5] * 37 + [math.nan] * 61), Q15, ValueError, "NaN"),
        (copy, np.array([0.5] * 37 + [math.inf] * 61), lw.Q(1, 7, overflow="wrap"), OverflowError, "infinity"),
        (quotients, Q15.array([0.25] * 37 + [0] * 61), Q15, ZeroDivisionError, "by zero"),
    ],
)
def test_an_error_leaves_what_was_stored_before_it(function, source, fmt, error, message):
    for kernel in (function, lw.jit(function)):
        out = fmt.zeros(len(source))
        with pytest.raises(error, match=message):
            kernel(source, out)
        assert out.tolist() == [0.5] * 37 + [0] * 61


def grows(x):
    acc = Acc(0)
    for value in x:
        acc = acc + value
    return acc


def grows_from_an_int(x):
    acc = 0
    for value in x:
        acc += value
    return acc


def grows_fast(x):
    acc = x[0]
    for _ in x:
        acc = acc * acc
    return acc


def adds_to_either(x):
    value = x[0] if x[1] > 0 else Acc(0)
    value += x[2]
    return value


def shifts_either(x):
    return max(x[0], x[1] * x[2]) >> 1


def raw_of_either(x):
    return max(x[0], x[1] * x[2]).raw


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (grows, r"(?s)`acc` grows on each trip.*Fix: .*acc = Acc\(0\)"),
        (grows_from_an_int, r"(?s)grows on each trip.*acc \+= value.*Fix: .*acc = Acc\(0\)"),
        (grows_fast, r"(?s)limit is 512.*Fix: quantize"),
        (adds_to_either, "(?s)depends on the path taken.*Fix: give it one format"),
        (shifts_either, "depends on the path taken"),
        (raw_of_either, "depends on the path taken"),
        (lambda x: x[0] * 0.1, "(?s)0.1.*Fix: give it a format"),
        (lambda x: x[0] * float(x[1]), "(?s)must be a constant.*Fix: give it a format"),
        (lambda x: x[0] / 3, "Fix: lw.divide"),
        (lambda x: lw.Q(len(x), 0)(1), "made from constants"),
        (lambda x: lw.Q(0, 0)(1), "has 0 bits"),
    ],
)
def test_what_cannot_be_compiled(function, message):
    with pytest.raises(lw.CompileError, match=message):
        lw.jit(function)(Q15.zeros(3))


@pytest.mark.parametrize("source", [lw.Q(2, 62), lw.UQ(2, 62)])
def test_rounding_a_value_that_fills_its_word(source):
    ends = [source.min.raw, source.max.raw - 63, 0]
    x = source.from_raw([end + step for end in ends for step in range(64)])
    outputs = tuple(lw.Q(4, 58, rounding).zeros(len(x)) for rounding in ROUNDINGS)
    lw.jit(store_in_each)(x, outputs)
    assert [raws(out) for out in outputs] == [[converted(value, out.format) for value in x] for out in outputs]


def test_a_modulator_of_wrapping_integrators():
    First, Second = lw.Q(2, 11, overflow="wrap"), lw.Q(1, 11, overflow="wrap")

    def modulate(x):
        out = First.zeros((len(x), 2))
        first, second, third = First(0), Second(0), First(0)
        for n in range(len(x)):
            bit = 1 if third >= 0 else -1
            first += x[n] - bit
            second += first - bit
            third += second - bit
            out[n, 0], out[n, 1] = first, third
        return out.raw

    x = array_of(random.Random(1), lw.Q(1, 11), 300)
    assert np.array_equal(lw.jit(modulate)(x), modulate(x))


@pytest.mark.parametrize("fmt", [Q15, lw.Q(1, 17, "floor", "saturate_symmetric"), lw.UQ(0, 12)])
def test_a_recursive_filter_that_saturates_both_ways(fmt):
    def resonate(x, pole):
        out, level = fmt.zeros(len(x)), fmt(0)
        for n in range(len(x)):
            out[n] = level = fmt(x[n] + pole * level)
        return out

    arguments = array_of(random.Random(2), Q15, 300), lw.Q(2, 14)(-1.25)
    expected = raws(resonate(*arguments))
    assert raws(lw.jit(resonate)(*arguments)) == expected
    assert fmt.max.raw in expected and max(fmt.min.raw, -fmt.max.raw) >= min(expected)
