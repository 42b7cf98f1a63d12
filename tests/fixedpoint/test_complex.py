"""Complex fixed point, against pairs of Fractions."""

import pickle
import random

import numpy as np
import pytest
from support.fixed_oracle import OVERFLOWS, exact, quantize, random_format, random_raws

import lanewise as lw

Q15 = lw.Q(1, 15)
C15 = lw.Complex(Q15)
Acc = lw.Complex(lw.Q(10, 30))


def parts(z):
    return exact(z.real), exact(z.imag)


def times(z, w):
    (a, b), (c, d) = parts(z), parts(w)
    return a * c - b * d, a * d + b * c


def sample(fmt, count, seed=0):
    rng = random.Random(seed)
    return fmt.from_raw(list(zip(*(random_raws(rng, fmt.part, count) for _ in range(2)), strict=True)))


def signed_format(rng):
    fmt = random_format(rng, overflows=OVERFLOWS[:-1])
    return lw.Complex(lw.Q(fmt.int_bits, fmt.frac_bits, fmt.rounding, fmt.overflow))


def test_scalars():
    z, x = C15(0.5 - 0.25j), Q15(0.5)
    assert (z, z.real.format, complex(z)) == (C15("0.5", Q15(-0.25)), Q15, 0.5 - 0.25j)
    assert [z + z, 1 - z, x - z, z * z, z * 1j, x * z, z / 4, -z, z.conjugate(), z >> 1, z << 2] == [
        *(1 - 0.5j, 0.5 + 0.25j, 0.25j, 0.1875 - 0.25j, 0.25 + 0.5j, 0.25 - 0.125j, 0.125 - 0.0625j),
        *(-0.5 + 0.25j, 0.5 + 0.25j, 0.25 - 0.125j, C15(Q15.max, -1)),
    ]
    assert (z * z).format == lw.Complex(lw.Q(3, 30))
    z += z
    assert (z.format, z) == (C15, C15(Q15.max, -0.5))
    assert hash(C15(-0.5 - 1j)) == hash(-0.5 - 1j) and hash(C15(x)) == hash(x) and C15(x) == x == C15(x)
    assert (str(C15(0.5 - 1j)), repr(C15(0.5 - 1j))) == ("(0.5-1j)", "Complex(Q(1, 15))(0.5, -1)")


def test_arrays_share_interleaved_samples():
    iq = np.array([16384, -8192, 0, -32768, 1, 2], np.int16)
    z = C15.from_raw(iq.reshape(-1, 2))
    assert (z.shape, z[0], z[::2].raw.tolist()) == ((3,), 0.5 - 0.25j, [[16384, -8192], [1, 2]])
    z[2], z.imag[0] = 0.25j, 0.5
    assert iq.tolist() == [16384, 16384, 0, -32768, 0, 8192]
    assert repr(z) == "Complex(Q(1, 15)).array([(0.5+0.5j), (0-1j), (0+0.25j)])"
    assert np.array_equal(C15.array(z.to_complex()), z) and np.array_equal(C15.array([0.5 + 0.5j, -1j, 0.25j]), z)
    assert pickle.loads(pickle.dumps((C15, z[0], z.T)))[:2] == (C15, z[0])


@pytest.mark.parametrize("fmt", [C15, lw.Complex(lw.Q(3, 37))], ids=repr)
def test_whole_array_operations(fmt):
    a, b, gains = sample(fmt, 40), sample(C15, 40, seed=1), sample(C15, 40, seed=2).real
    assert [parts(z) for z in a * b] == [times(z, w) for z, w in zip(a, b, strict=True)]
    assert (gains * a - 0.5j).astype(C15).tolist() == [C15(g * z - 0.5j) for g, z in zip(gains, a, strict=True)]
    assert (a.conj() / 2).tolist() == [z.conjugate() / 2 for z in a]
    assert (a.sum(), a @ b) == (sum(a), sum(a * b))
    assert np.convolve(a, gains[:3], "valid")[0] == (a[:3] * gains[2::-1]).sum()
    assert (a == a[5]).tolist() == [z == a[5] for z in a]


def multiply(out, a, b):
    for i in range(len(out)):
        out[i] = a[i] * b[i]


@pytest.mark.parametrize("seed", range(5))
def test_products_in_kernels(seed):
    rng = random.Random(seed)
    first, second, target = (signed_format(rng) if seed else C15 for _ in range(3))
    a, b, out = sample(first, 70), sample(second, 70, seed=1), target.zeros(70)
    lw.jit(multiply)(out, a, b)
    frac_bits = first.frac_bits + second.frac_bits
    expected = [[quantize(part, target.part, frac_bits) for part in times(*pair)] for pair in zip(a, b, strict=True)]
    assert out.raw.tolist() == expected


def test_a_mixer_is_vectorized():
    z = C15.zeros(8)
    assert lw.jit(multiply).explain(z, z, z).loops[0].vectorized


TURN = C15(0.6, 0.8)


def correlate(x, start):
    y, acc, phasor = C15.zeros(len(x)), Acc(0), start
    for i in range(len(x)):
        acc += x[i] * phasor.conjugate()
        phasor *= TURN
        y[i] = (C15(acc / 8) >> 1) - x[i].real if x[i] != start and x[i].imag < 0 else C15(x[i].imag, 0.25)
    return y, acc, -phasor * 2, acc.real**2 + acc.imag**2, lw.Complex(Q15)(1)


def test_the_language():
    x = sample(C15, 50)
    got, expected = lw.jit(correlate)(x, x[7]), correlate(x, x[7])
    assert np.array_equal(got[0], expected[0])
    assert [(z, z.format, z.declared) for z in got[1:]] == [(z, z.format, z.declared) for z in expected[1:]]


def test_complex_floats_in_kernels():
    def rotate(values):
        out = C15.zeros(len(values))
        for i in range(len(values)):
            out[i] = C15(values[i]) * (0.5 + 0.75j)
        return out

    values = np.exp(1j * np.arange(40))
    assert np.array_equal(lw.jit(rotate)(values), rotate(values))


def grows(x):
    acc = 0
    for z in x:
        acc += z
    return acc


@pytest.mark.parametrize(
    ("attempt", "error", "message"),
    [
        (lambda z: lw.Complex(lw.UQ(0, 8)), ValueError, "give a signed format"),
        (lambda z: C15.from_raw(np.zeros(6, np.int16)), ValueError, r"reshape\(-1, 2\)"),
        (lambda z: z[0] * 0.1j, TypeError, "give it a format"),
        (lambda z: Q15(z[0]), TypeError, "can't quantize a value of type ComplexFixed"),
        (lambda z: z.astype(Q15), TypeError, r"use \.real and \.imag"),
        (lambda z: z.to_float(), TypeError, "to_complex"),
        (lambda z: z < z, TypeError, "no order"),
        (lambda z: z.max(), TypeError, r"use \.real"),
        (lambda z: lw.divide(z, 3, Q15), TypeError, r"use \.real"),
        (lw.jit(grows), lw.CompileError, "grows on each trip"),
        (lw.jit(lambda z: abs(z[0])), lw.CompileError, "isn't exact"),
        (lw.jit(lambda z: Q15(1j * len(z))), lw.CompileError, "one real number"),
        (lw.jit(lambda z: Q15(z[0])), lw.CompileError, "one real number"),
    ],
)
def test_bad_input(attempt, error, message):
    with pytest.raises(error, match=message):
        attempt(C15.zeros(3))
