"""Operators and functions on numbers, at the extremes of each type."""

import itertools
import math
import random
import warnings

import numpy as np
import pytest
from support.extremes import extremes, outgrows_64_bits
from support.generator.comparison import define
from support.oracle import agrees, compiled, outcome, refusal, same

import lanewise as lw

OPERATORS = [f"a {symbol} b" for symbol in "+ - * / // % ** << >> & | ^ < <= == != > >=".split()]
ONE_OPERAND = (
    *("-a", "+a", "~a", "abs(a)", "not a", "int(a)", "float(a)", "round(a)", "round(a, 2)", "np.float32(a)"),
    *("a ** 2", "a ** 0.5", "a ** -1", "a // 4", "a % 4", "a // -3", "a % -3", "a % 1", "a / 3", "a >> 3", "a << 3"),
    *("a + 300", "a < 2**63", "a == 2**53 + 1", "a < 0.5", "a >= 2.0**63", "math.floor(a)", "math.sqrt(a)"),
    *("math.modf(a)", "math.frexp(a)", "math.isqrt(a)", "np.sign(a)", "np.isfinite(a)", "np.clip(a, -5, 300)"),
)


def check_all(expressions, classes, ulps=0):
    """One kernel holds each of the expressions that Python accepts for these types."""
    names = ", ".join("abc"[: len(classes)])
    samples = [cls(1) for cls in classes]
    trials = {text: outcome(define(f"def kernel({names}): return {text}"), samples) for text in expressions}
    accepted = [text for text, result in trials.items() if not isinstance(result, TypeError | np.float16)]
    choices = "".join(f"({text}) if which == {index} else None, " for index, text in enumerate(accepted))
    plain = define(f"def kernel(which, {names}): return ({choices})")
    kernel = compiled(plain)
    for arguments, (which, text) in itertools.product(itertools.product(*map(extremes, classes)), enumerate(accepted)):
        on_python_ints = all(type(x) in (int, bool) for x in arguments)
        if on_python_ints and text in ("a ** b", "a << b", "math.comb(a, b)") and arguments[1] > 300:
            continue  # Python would run out of memory
        results = [outcome(function, (which, *arguments)) for function in (plain, kernel)]
        expected, actual = (result[which] if isinstance(result, tuple) else result for result in results)
        changes_type = type(expected) is complex or (on_python_ints and text == "a ** b" and arguments[1] < 0)
        assert (
            same(expected, actual, ulps or "**" in text)
            or outgrows_64_bits(arguments, expected, actual)
            or (changes_type and type(actual) is ValueError)
        ), f"{text} of {arguments}: Python gives {expected!r} and the kernel {actual!r}"


@pytest.fixture(autouse=True)
def _quiet():
    with warnings.catch_warnings(action="ignore"):
        yield


def _named(value):
    return "-".join(cls.__name__ for cls in value) if isinstance(value, tuple) else None


@pytest.mark.parametrize(
    "classes",
    [
        *((int, int), (float, int), (bool, np.bool_), (np.int8, np.int8), (np.uint8, int), (np.int64, np.uint64)),
        *((np.uint64, np.uint64), (np.int16, np.uint32), (np.float32, int), (np.int32, np.float32)),
    ],
    ids=_named,
)
def test_operators(classes):
    check_all(OPERATORS, classes)


@pytest.mark.parametrize("classes", [(int,), (float,), (np.int8,), (np.uint64,), (np.float32,)], ids=_named)
def test_one_operand(classes):
    check_all(ONE_OPERAND, classes)


def test_math_raises_where_numpy_gives_nan():
    names = ("exp", "log", "log1p", "sin", "asin", "cosh", "acosh", "atanh", "gamma")
    check_all([*(f"math.{name}(a)" for name in names), "np.log(a)", "np.arcsin(a)"], (float,), ulps=4)


@pytest.mark.parametrize("classes", [(float, float), (int, int), (np.int16, np.int16)], ids=_named)
def test_functions_of_two(classes):
    functions = ("divmod", "np.minimum", "np.maximum", "np.fmod", "np.lcm", "math.fmod", "math.gcd", "math.isclose")
    check_all([f"{name}(a, b)" for name in functions], classes)


def test_true_division_of_large_ints_rounds_once():
    rng = random.Random(1)
    pairs = [[rng.choice((-1, 1)) * rng.getrandbits(rng.randint(50, 63)) for _ in range(2)] for _ in range(1000)]
    agrees(lambda a, b: a / b, *pairs)


def test_round_to_digits_goes_by_the_exact_value():
    agrees(lambda x: (round(x, 1), round(x, 2), round(np.float64(x), 2)), *[(k / 1000,) for k in range(-300, 3000, 5)])


def test_min_and_max_keep_the_first_unless_the_second_wins():
    specials = (0.0, -0.0, 1.0, math.nan)
    agrees(lambda a, b, c: (min(a, b), max(a, b, c), lw.med3(a, b, c)), *itertools.product(specials, repeat=3))
    agrees(lambda a, b, c: lw.med3(a, b, c), *itertools.product(np.array([0, 100, 200], np.uint8), repeat=3))


def test_constants_are_exact_at_any_size():
    agrees(lambda x: (x & (2**100 - 1) >> 36, (1 << 200) // (1 << 190), x < 10**30, 2**-2), (np.uint64(2**63 + 5),))


def test_a_python_int_never_wraps():
    with pytest.raises(OverflowError, match=r"4611686018427387904 \* 2"):
        compiled(lambda x: x * 2 // 4)(2**62)


def test_arithmetic_under_a_mask_is_exact():
    def fnv(data):
        state = 0xCBF29CE484222325
        for byte in data:
            state = ((state ^ int(byte)) * 0x100000001B3) & 0xFFFFFFFFFFFFFFFF
            state ^= state >> 29
        return state, state % 1000, state / 2**64

    def generator(seed, shift):
        return (seed * 6364136223846793005 - 1) % 2**32, ((seed << shift) ^ seed * seed) & 0xFFFF, -seed % 2**64

    agrees(fnv, (np.arange(50, dtype=np.uint8),), (np.zeros(0, np.uint8),))
    agrees(generator, *itertools.product((0, -5, 2**62 + 1), (-1, 3, 70)))


def test_methods_of_numbers():
    agrees(lambda n, x: (n.bit_length(), n.bit_count(), x.is_integer(), x.item(), x.imag), (-6, np.float32(2)))


def test_float16_is_refused():
    assert "float16" in str(refusal(lambda x: np.sqrt(x), np.uint8(4)))


def test_division_by_a_power_of_two_is_a_shift():
    assert "div" not in compiled(lambda x: (x // 8, x % 8)).ir(np.int32(1))
