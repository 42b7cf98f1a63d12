"""Complex fixed point as arithmetic on pairs of real values, for Python's scalars and for kernels alike."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

from lanewise.fixed.domain import Domain
from lanewise.fixed.emitter import Operand
from lanewise.numeric.exact import N
from lanewise.numeric.fixed_format import Format, complex_format, part_of
from lanewise.numeric.fixed_growth import common_format, expression_format

T = TypeVar("T")
Pair = tuple[T, T | None]  # a real operand has no imaginary part


def checked_complex_format(part: Format) -> Format:
    if not part.signed or part.iso_name or part.part:
        raise ValueError(f"the parts of a complex number can't be {part}; give a signed format, such as lw.Q(1, 15)")
    return complex_format(part)


def combine(
    apply: Callable[[str, T, T], T], zero: T, operator: str, left: Pair[T], right: Pair[T]
) -> tuple[T, T] | None:
    """The parts of `left <operator> right`, from `apply` on real values. None if there is no such operation."""
    (a, b), (c, d) = left, right
    if operator in ("+", "-"):
        return apply(operator, a, c), apply(operator, zero if b is None else b, zero if d is None else d)
    if operator in ("*", "/", "<<", ">>") and b is not None and d is None:
        return apply(operator, a, c), apply(operator, b, c)
    if operator != "*" or d is None:
        return None
    if b is None:
        return apply("*", a, c), apply("*", a, d)
    return apply("-", apply("*", a, c), apply("*", b, d)), apply("+", apply("*", a, d), apply("*", b, c))


def aligned(real: Operand[N], imag: Operand[N]) -> tuple[Format, N, N]:
    """The complex format that holds two real values, and their raw bits in it."""
    if real.spec is imag.spec and real.spec.signed and not real.spec.iso_name:
        return complex_format(real.spec), real.raw, imag.raw
    both = common_format(real.spec, imag.spec)
    part = expression_format(True, both.int_bits + (not both.signed), both.frac_bits)
    raws = [side.raw << (part.frac_bits - side.spec.frac_bits) for side in (real, imag)]
    return complex_format(part), raws[0], raws[1]


def pack(domain: Domain[N], spec: Format, real: N, imag: N) -> N:
    """One item of an interleaved array: the real part is its low half, which comes first in memory."""
    half = part_of(spec).storage_bits
    return domain.wrap(real, half, False) | (domain.wrap(imag, half, False) << half)


def unpack(domain: Domain[N], spec: Format, word: N) -> tuple[N, N]:
    part = part_of(spec)
    return domain.wrap(word, part.width, True), domain.wrap(word >> part.storage_bits, part.width, True)
