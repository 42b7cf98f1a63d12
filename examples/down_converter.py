"""A bit-true digital down-converter: oscillator, mixer, CIC decimator, FIR, biquad and gain loop.

It picks a weak carrier out of 12-bit samples and levels it. With APyTypes installed, the script checks every bit
against the model in down_converter_apytypes.py and compares their speed.
"""

import importlib.util
import timeit

import numpy as np

import lanewise as lw

Adc = lw.Q(1, 11)
Sample = lw.Q(1, 15)
Phase = lw.UQ(0, 32, overflow="wrap")
Integrator = lw.Q(10, 15, overflow="wrap")  # a CIC is right only if it wraps
Acc = lw.Q(10, 30)
Coefficient = lw.Q(2, 14)
Vector = lw.Q(3, 17, overflow="wrap")  # room for CORDIC's gain of 1.65
Gain = lw.UQ(6, 18)

DECIMATION = 8
ROTATIONS = 12
LEVEL = Vector(0.8)

TURN = 2 * np.pi * np.arange(1024) / 1024
COSINE, SINE = Sample.array(np.cos(TURN)), Sample.array(np.sin(TURN))
TAPS = Sample.array(0.25 * np.sinc(0.25 * np.arange(-15, 16)) * np.hamming(31))
SECTION = Coefficient.array([0.0675, 0.1349, 0.0675, 1.1430, -0.4128])  # b0, b1, b2, -a1, -a2


@lw.jit
def mix(x, step):
    i, q = Sample.zeros(len(x)), Sample.zeros(len(x))
    phase = Phase(0)
    for n in range(len(x)):
        angle = phase.bits(31, 22).raw
        i[n] = x[n] * COSINE[angle]
        q[n] = -x[n] * SINE[angle]
        phase += step
    return i, q


@lw.jit
def cic(x):
    y = Sample.zeros(len(x) // DECIMATION)
    sum1 = sum2 = sum3 = last1 = last2 = last3 = Integrator(0)
    for m in range(len(y)):
        for k in range(DECIMATION):
            sum1 += x[m * DECIMATION + k]
            sum2 += sum1
            sum3 += sum2
        comb1 = Integrator(sum3 - last1)
        comb2 = Integrator(comb1 - last2)
        y[m] = Integrator(comb2 - last3) / DECIMATION**3
        last1, last2, last3 = sum3, comb1, comb2
    return y


@lw.jit
def fir(x, taps):
    y = Sample.zeros(len(x) - len(taps) + 1)
    for n in range(len(y)):
        acc = Acc(0)
        for k in range(len(taps)):
            acc += x[n + k] * taps[k]
        y[n] = acc
    return y


@lw.jit
def biquad(x, c):
    y = Sample.zeros(len(x))
    x1 = x2 = y1 = y2 = Sample(0)
    for n in range(len(x)):
        y[n] = c[0] * x[n] + c[1] * x1 + c[2] * x2 + c[3] * y1 + c[4] * y2
        x1, x2, y1, y2 = x[n], x1, y[n], y1
    return y


def magnitude(i, q):
    """CORDIC: turns the vector onto the real axis by shifts and adds."""
    x, y = Vector(abs(i)), Vector(q)
    for k in range(ROTATIONS):
        dx, dy = y >> k, x >> k
        if y < 0:
            x -= dx
            y += dy
        else:
            x += dx
            y -= dy
    return x


@lw.jit
def level(i, q):
    out = Sample.zeros((len(i), 2))
    gain = Gain(1)
    for n in range(len(i)):
        out[n, 0], out[n, 1] = i[n] * gain, q[n] * gain
        gain += (LEVEL - magnitude(out[n, 0], out[n, 1])) / 16
    return out


def down_convert(x, step):
    i, q = (biquad(fir(cic(arm), TAPS), SECTION) for arm in mix(x, step))
    return level(i, q)


def two_carriers(count):
    """A weak carrier at 0.2 of the sample rate, a strong one beside it, and noise."""
    turns = 2 * np.pi * np.arange(count)
    noise = np.random.default_rng(0).normal(0, 0.02, count)
    return Adc.array(0.1 * np.cos(0.2005 * turns) + 0.7 * np.cos(0.27 * turns) + noise), Phase("0.2")


def main():
    x, step = two_carriers(1 << 16)
    out = down_convert(x, step)
    ours = min(timeit.repeat(lambda: down_convert(x, step), number=1, repeat=30))
    print(f"{len(x)} samples in, {len(out)} I/Q pairs out, at {len(x) / ours / 1e6:.0f} million samples a second")
    print(f"the gain loop settles at a magnitude of {np.hypot(*out[-500:].to_float().T).mean():.3f}")
    if importlib.util.find_spec("apytypes") is None:
        print("install apytypes to check the bits against its model")
        return
    import down_converter_apytypes as model

    arguments = [array.to_apytypes() for array in (x, COSINE, SINE, TAPS, SECTION)]
    assert np.array_equal(out, Sample.array(model.down_convert(step.raw, *arguments)))
    theirs = min(timeit.repeat(lambda: model.down_convert(step.raw, *arguments), number=1, repeat=3))
    print(f"the same bits as the APyTypes model, {theirs / ours:.0f} times as fast")


if __name__ == "__main__":
    main()
