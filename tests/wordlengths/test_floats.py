"""A model run with floats, against the same model written in NumPy; and with other formats, against one rewritten."""

import math
from dataclasses import dataclass, field

import numpy as np
import pytest
from support.export_kernels import fir

import lanewise as lw

Q15, Phase = lw.Q(1, 15), lw.UQ(0, 16, overflow="wrap")
IQ = lw.Complex(Q15)
RANDOM = np.random.default_rng(0)
X, TAPS = Q15.array(RANDOM.uniform(-1, 1, 2000)), Q15.array([0.3, 0.4, -0.2])


def test_floats_neither_round_nor_saturate():
    taps = Q15.array([0.9, 0.8, 0.7])
    result = lw.run_with_floats(fir, X[:50], taps)
    assert type(result) is np.ndarray and result.max() > 1
    assert np.array_equal(result, np.correlate(X[:50].to_float(), taps.to_float()))


def test_the_noise_of_one_rounding_is_a_twelfth_of_a_step_squared():
    ideal = lw.run_with_floats(fir, X, TAPS)
    assert lw.sqnr(fir(X, TAPS), ideal) == pytest.approx(10 * math.log10(np.mean(ideal**2) * 12 * 2**30), abs=0.3)


def test_sqnr_takes_numbers_arrays_and_their_containers():
    assert [lw.sqnr([1.1, -0.9], [1, -1]), lw.sqnr(Q15(0.5) * 11, 5)] == pytest.approx([20, 20])
    assert lw.sqnr((IQ.array([0.5j]), Q15(0)), (np.array([0.5j]), 0.5)) == pytest.approx(10 * math.log10(2))
    assert (lw.sqnr(X, X), lw.sqnr(1, 0)) == (math.inf, -math.inf)
    with pytest.raises(ValueError, match="shapes"):
        lw.sqnr(X[1:], X)
    with pytest.raises(ValueError, match="no numbers"):
        lw.sqnr(None, None)


def test_the_other_operations():
    @lw.jit
    def kernel(x, out):
        a, b = x[0], x[1]
        a >>= 20
        out[0], out[1], out[2] = a << 21, lw.divide(b, x[2], Q15), max(abs(-b), b * b) / 4
        out[3] = lw.Q(1, 2)(b) + x[2].bits(15).raw
        out[4:] = x[:2] * x[1:] - 0.5

    x, out = Q15.array([0.75, 0.625, -0.375]), Q15.zeros(6)
    assert lw.run_with_floats(kernel, x, out)[1].tolist() == [1.5, -5 / 3, 0.15625, 1.625, -0.03125, -0.734375]
    assert not out.raw.any()


def test_numpys_functions_give_arrays_that_take_a_format():
    def model(x):
        joined = np.concatenate([x, x])
        return {
            "filtered": np.convolve(x, x).astype(Q15),
            "chosen": np.where(x > 0, x, -x).astype(Q15),
            "raw": joined.raw,
        }

    x = Q15.array([0.75, -1])
    ideal = lw.run_with_floats(model, x)
    assert [each.tolist() for each in ideal.values()] == [[0.5625, -1.5, 1], [0.75, 1], [24576, -32768] * 2]
    assert lw.sqnr(model(x), ideal) < math.inf


@dataclass
class Rotator:
    step: lw.Fixed
    phase: lw.Fixed = Phase(0)
    last: lw.FixedArray = field(default_factory=lambda: IQ.zeros(1))

    def turn(self, z):
        self.phase += self.step
        self.last[0] = z * self.phase + self.last[0] * 0.5
        return self.last[0]

    @lw.jit
    def process(self, x):
        out = IQ.zeros(len(x))
        for i in range(len(x)):
            out[i] = self.turn(x[i])
        return out


def test_state_is_copied_and_a_phase_still_wraps():
    z, rotator = IQ.array(RANDOM.uniform(-0.4, 0.4, (30, 2)) @ [1, 1j]), Rotator(Phase(0.375))
    expected = [0]
    for i, value in enumerate(z.to_complex(), 1):
        expected.append(value * (0.375 * i % 1) + expected[-1] * 0.5)
    assert lw.run_with_floats(rotator.process, z).tolist() == expected[1:]
    assert rotator.phase == 0 and not rotator.last.raw.any()
    assert 80 < lw.sqnr(rotator.process(z), np.array(expected[1:])) < 100


def test_other_formats_reach_globals_arguments_and_defaults_and_leave_the_original():
    narrow = lw.Q(1, 7)
    other, x, taps = lw.with_formats((fir, X[:99], TAPS), {Q15: narrow})
    exact = np.correlate(np.rint(X[:99].to_float() * 128).clip(-128, 127), np.rint(TAPS.to_float() * 128))
    assert other(x, taps).format is narrow and np.array_equal(other(x, taps).raw, np.rint(exact / 128))
    assert fir(X, TAPS).format is Q15

    rotator = lw.with_formats(Rotator, {IQ: lw.Complex(narrow), Phase: lw.UQ(0, 4, overflow="wrap")})(Phase(0.5))
    assert (rotator.last.format.part, rotator.phase.format.width) == (narrow, 4)
    assert rotator.process(IQ.array([0.3j])).raw.tolist() == [[0, 19]]


def test_a_format_too_small_for_a_table_is_refused():
    assert lw.with_formats(Q15.array([-0.5, 0.5]), {Q15: lw.Q(0, 3)}).raw.tolist() == [-4, 3]
    with pytest.raises(ValueError, match=r"Q\(-1, 15\) can't take the place of Q\(1, 15\), since TAPS holds 0\.29"):
        lw.with_formats(lambda: TAPS, {Q15: lw.Q(-1, 15)})
    with pytest.raises(TypeError, match="expected a fixed-point format"):
        lw.with_formats(fir, {Q15: 12})
