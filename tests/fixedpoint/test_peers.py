"""The same bits as APyTypes and CMSIS-DSP."""

import random
import runpy
from pathlib import Path

import apytypes
import cmsisdsp
import numpy as np
import pytest
from support.fixed_oracle import ROUNDINGS, random_raws

import lanewise as lw

THEIR_ROUNDINGS = (
    *("TRN", "TRN_INF", "TRN_ZERO", "TRN_AWAY", "RND_CONV", "RND_CONV_ODD", "RND", "RND_MIN_INF", "RND_ZERO"),
    *("RND_INF", "TRN_MAG", "JAM", "JAM_UNBIASED"),
)
THEIR_OVERFLOWS = {"saturate": "SAT", "wrap": "WRAP", "numeric_std": "NUMERIC_STD"}


@pytest.mark.parametrize(("rounding", "theirs"), list(zip(ROUNDINGS, THEIR_ROUNDINGS, strict=True)))
def test_roundings_equal_apytypes(rounding, theirs):
    rng = random.Random(rounding)
    # APyTypes 0.5.1 rounds and saturates 0.99999 in Q1.63 to -1, so no source here has 64 bits.
    for source, bits in (
        (lw.Q(4, 6), (3, 2)),
        (lw.Q(2, 30), (1, 15)),
        (lw.Q(20, 43), (8, 31)),
        (lw.Q(50, 70), (40, 30)),
    ):
        ours = source.from_raw(random_raws(rng, source, 30))
        for overflow, their_overflow in THEIR_OVERFLOWS.items():
            fmt = lw.Q(*bits, rounding, overflow)
            modes = getattr(apytypes.QuantizationMode, theirs), getattr(apytypes.OverflowMode, their_overflow)
            expected = ours.to_apytypes().cast(*bits, *modes)
            assert ours.astype(fmt).to_apytypes().is_identical(expected), fmt


@pytest.mark.parametrize("fmt", [lw.Q(1, 11), lw.UQ(8, 8), lw.Q(1, 63), lw.UQ(64, 0), lw.Q(-5, 105)], ids=repr)
def test_arrays_go_to_apytypes_and_back(fmt):
    ours = fmt.from_raw(random_raws(random.Random(0), fmt, 12)).reshape(3, 4)
    theirs = ours.to_apytypes()
    assert [x.as_integer_ratio() for x in theirs[1]] == [x.as_integer_ratio() for x in ours[1]]
    assert fmt.array(theirs).raw.tolist() == ours.raw.tolist()
    assert fmt(theirs[0][0]) == ours[0, 0]


@lw.jit
def fir(x, taps, accumulator, out):
    for i in range(len(out)):
        acc = accumulator(0)
        for k in range(len(taps)):
            acc += x[i + k] * taps[k]
        out[i] = acc


@lw.jit
def biquad(x, c, accumulator, out):
    x1 = x2 = y1 = y2 = out.format(0)
    for i in range(len(x)):
        x0 = out.format(x[i])
        y0 = out.format(accumulator(c[0] * x0 + c[1] * x1 + c[2] * x2 + c[3] * y1 + c[4] * y2))
        out[i] = y0
        x1, x2, y1, y2 = x0, x1, y0, y1


# CMSIS-DSP floors, in a wrapping 64-bit accumulator. Its q15 output saturates, and its q31 output wraps.
CMSIS = {
    "q15": (lw.Q(1, 15, "floor"), lw.Q(34, 30, overflow="wrap")),
    "q31": (lw.Q(1, 31, "floor", "wrap"), lw.Q(2, 62, overflow="wrap")),
}


def loud_noise(fmt, count):
    return fmt.array(np.random.default_rng(count).uniform(-1.1, 1.1, count))


@pytest.mark.parametrize("name", CMSIS)
def test_fir_equals_cmsis(name):
    fmt, accumulator = CMSIS[name]
    x, taps, out = loud_noise(fmt, 300), loud_noise(fmt, 24), fmt.zeros(300)
    instance = getattr(cmsisdsp, f"arm_fir_instance_{name}")()
    getattr(cmsisdsp, f"arm_fir_init_{name}")(instance, len(taps), taps.raw, np.zeros(len(taps) + len(x), x.raw.dtype))
    fir(np.concatenate([fmt.zeros(len(taps) - 1), x]), taps, accumulator, out)
    assert out.raw.tolist() == getattr(cmsisdsp, f"arm_fir_{name}")(instance, x.raw).tolist()


@pytest.mark.parametrize("name", CMSIS)
def test_biquad_equals_cmsis(name):
    fmt, accumulator = CMSIS[name]
    x, out = loud_noise(fmt, 300), fmt.zeros(300)
    c = lw.Q(2, fmt.frac_bits - 1).array([0.4, 0.8, 0.4, 1.1, -0.6])  # a post-shift of 1
    coefficients = np.insert(c.raw, 1, 0) if name == "q15" else c.raw
    instance = getattr(cmsisdsp, f"arm_biquad_casd_df1_inst_{name}")()
    getattr(cmsisdsp, f"arm_biquad_cascade_df1_init_{name}")(instance, 1, coefficients, np.zeros(4, x.raw.dtype), 1)
    biquad(x, c, lw.Q(accumulator.int_bits + 1, accumulator.frac_bits - 1, overflow="wrap"), out)
    assert out.raw.tolist() == getattr(cmsisdsp, f"arm_biquad_cascade_df1_{name}")(instance, x.raw).tolist()


def test_the_down_converter_equals_its_apytypes_model():
    examples = Path(__file__).parents[2] / "examples"
    ours, model = (runpy.run_path(str(examples / f"down_converter{ending}.py")) for ending in ("", "_apytypes"))
    x, step = ours["two_carriers"](800)
    tables = ours["OSCILLATOR"].real, ours["OSCILLATOR"].imag, ours["TAPS"], ours["SECTION"]
    expected = model["down_convert"](step.raw, *(array.to_apytypes() for array in (x, *tables)))
    receiver = ours["DownConverter"](ours["Mixer"](step))
    assert np.array_equal(receiver.process.py_func(receiver, x).raw, ours["Sample"].array(expected).raw)
