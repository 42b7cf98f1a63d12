"""What the library needs beyond the kernel language.

The front end compiles a call of one of these to an instruction or a few. The bodies say what it means on a CPU
without fused multiply-add, and let the library run as plain Python.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np

from lanewise.library.constants import DOUBLE, SINGLE
from lanewise.library.formats import Bits, Conversion, Format, Polynomial, Real, Word

T = TypeVar("T")

# NumPy's own, under the library's types.
copysign: Callable[[Real, Real], Real] = np.copysign
int64: Conversion = np.int64
uint64: Conversion = np.uint64


def format_of(x: Real) -> Format:
    """Known when compiling."""
    return SINGLE if np.asarray(x).itemsize == 4 else DOUBLE


def has_fma() -> bool:
    """Whether `multiply_add` rounds only once. Known when compiling."""
    return False


def multiply_add(a: Real, b: Real, c: Real) -> Real:
    return a * b + c


def multiply_high(a: Word, b: Word) -> Word:
    """The upper half of the 128-bit product."""
    high: Word = uint64(int(a) * int(b) >> 64)
    return high


def to_bits(x: Real) -> Bits:
    number = np.asarray(x)
    bits: Bits = number.view(f"u{number.itemsize}").take(0)
    return bits


def from_bits(bits: Bits) -> Real:
    number = np.asarray(bits)
    real: Real = number.view(f"f{number.itemsize}").take(0)
    return real


def select(condition: bool, if_true: T, if_false: T) -> T:
    """A choice without a branch. At most one side may be a Python number, which takes the other's type."""
    typed = if_true if isinstance(if_true, np.generic) else if_false
    convert: Callable[[T], T] = type(typed)
    return convert(if_true if condition else if_false)


def unlikely(condition: bool) -> bool:
    """As the test of an `if`, keeps the body off the usual path. Vector code skips it unless some lane needs it."""
    return condition


def out_of_line(function: Callable[..., Real], *arguments: Real | Bits) -> Real:
    """Calls a rarely needed function without inlining it.

    It must be pure and safe on any arguments, and give the type of the first.
    """
    return function(*arguments)


def table_word(table: tuple[int, ...], index: Word) -> Word:
    """An entry of a constant table. The index is not checked."""
    word: Word = uint64(table[index])
    return word


def add_series(addend: Real, factor: Real, x: Real, coefficients: Polynomial) -> Real:
    """`addend + factor * polynomial(x)`."""
    return evaluate_series(addend, factor, x, coefficients, operator.mul, multiply_add)


def evaluate_series(
    addend: T, factor: T, x: T, terms: Sequence[T], multiply: Callable[[T, T], T], combine: Callable[[T, T, T], T]
) -> T:
    """Estrin's scheme, whose chains are short. The two largest terms are kept out of it, to spare them roundings."""

    def paired(x: T, terms: Sequence[T]) -> list[T]:
        pairs = [combine(x, high, low) for low, high in zip(terms[::2], terms[1::2], strict=False)]
        return [*pairs, *terms[2 * len(pairs) :]]

    leading, *rest = paired(x, terms)
    total = combine(factor, leading, addend)
    if not rest:
        return total
    square = power = multiply(x, x)
    while len(rest := paired(power, rest)) > 1:
        power = multiply(power, power)
    return combine(multiply(factor, square), rest[0], total)
