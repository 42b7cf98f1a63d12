"""The widths and ops that kernels end up with. test_narrow_programs.py checks that results don't change."""

import re

import numpy as np
import pytest

import lanewise as lw

Q15 = lw.Q(1, 15)
SHORTS = np.zeros(8, np.int16)
PIXELS = np.zeros(8, np.uint8)


def scalar_ir(function, *arguments):
    return lw.jit(function, simd=False).ir(*arguments)


def widths(ir, op):
    return {int(bits) for bits in re.findall(rf"= {op}(?: nuw| nsw)* i(\d+)", ir)}


def clamps(ir):
    return len(re.findall(r"= call i(?:16|32) @(?:llvm\.sm(?:in|ax)|llvm\.sadd\.sat|lw\.trunc\.ssat)", ir))


def test_python_ints_get_the_width_of_their_range():
    def blend(out, a, b):
        for i in range(len(out)):
            out[i] = (int(a[i]) * 77 + int(b[i]) * 179) >> 8

    def products(out, a, b):
        for i in range(len(out)):
            out[i] = int(a[i]) * int(b[i])

    assert widths(scalar_ir(blend, PIXELS, PIXELS, PIXELS), "mul") == {16}
    assert widths(scalar_ir(products, np.zeros(8, np.int64), SHORTS, SHORTS), "mul") == {32}


def test_a_sum_of_two_q15_products_stays_in_32_bits():
    def mix(out, a, b):
        for i in range(len(out)):
            out[i] = a[i] * b[i] + a[i] * a[i]

    x = Q15.array([-1] * 40)
    ir = scalar_ir(mix, x.copy(), x, x)
    assert "lw.sdot2" in ir and widths(ir, "ashr") == {32}
    lw.jit(mix)(out := Q15.zeros(40), x, x)
    assert out.tolist() == [Q15.max] * 40


def test_padded_unsigned_arithmetic_is_signed_and_never_resized():
    def add(out, a, b):
        for i in range(len(out)):
            out[i] = a[i] + b[i]

    ir = scalar_ir(add, *(lw.iso.padded.SatUFract.zeros(8),) * 3)
    assert "llvm.sadd.sat.i16" in ir and not re.search(r"= (trunc|sext|zext)", ir)


def summing(accumulator, count):
    def total(x):
        acc = accumulator(0)
        for i in range(count or len(x)):
            acc += x[i]
        return acc

    return lw.jit(total)


def test_a_saturation_is_dropped_only_if_the_trips_cannot_reach_it():
    x = Q15.array([-1] * 257)
    assert clamps(summing(lw.Q(9, 15), 256).ir(x)) == 0
    assert clamps(summing(lw.Q(9, 15), 257).ir(x)) > 0
    assert summing(lw.Q(9, 15), 257)(x) == -256


@pytest.mark.parametrize("accumulator", [lw.Q(9, 15), lw.Q(9, 15, overflow="wrap"), lw.Q(49, 15)], ids=repr)
def test_an_accumulator_becomes_a_reduction(accumulator):
    total = summing(accumulator, None)
    assert total.explain(Q15.zeros(8)).loops[0].vectorized
    for count in (0, 255, 256, 257, 300):
        x = Q15.array([-1] * count + [0.5] * (count > 256))
        assert total(x) == total.py_func(x)


def test_a_saturation_that_can_happen_is_never_reordered():
    total, x = summing(Q15, None), Q15.array([0.75] * 64 + [-0.25] * 3)
    assert not total.explain(x).loops[0].vectorized
    assert total(x) == Q15.max - 0.75
