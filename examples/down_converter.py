"""A bit-true digital down-converter: oscillator, mixer, CIC decimator, FIR, biquad and gain loop.

It picks a weak carrier out of a stream of 12-bit samples and levels it. Each stage keeps its state in a dataclass, so
the stream may be cut into blocks anywhere. With APyTypes installed, the script checks every bit against the model in
down_converter_apytypes.py and compares their speed.
"""

import importlib.util
import timeit
from dataclasses import dataclass, field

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
IQ, IntegratorIQ, AccIQ = lw.Complex(Sample), lw.Complex(Integrator), lw.Complex(Acc)

DECIMATION = 8
ROTATIONS = 12
LEVEL = Vector(0.8)

OSCILLATOR = IQ.array(np.exp(-2j * np.pi * np.arange(1024) / 1024))
TAPS = Sample.array(0.25 * np.sinc(0.25 * np.arange(-15, 16)) * np.hamming(31))
SECTION = Coefficient.array([0.0675, 0.1349, 0.0675, 1.1430, -0.4128])  # b0, b1, b2, -a1, -a2


@dataclass
class Mixer:
    step: lw.Fixed  # in turns for each sample
    phase: lw.Fixed = Phase(0)

    def push(self, x):
        angle = self.phase.bits(31, 22).raw
        self.phase += self.step
        return IQ(x * OSCILLATOR[angle])


@dataclass
class Cic:
    sums: tuple = (IntegratorIQ(0),) * 3
    delayed: tuple = (IntegratorIQ(0),) * 3

    def push(self, z):
        first, second, third = self.sums
        first += z
        second += first
        third += second
        self.sums = first, second, third

    def output(self):
        """To be taken after every DECIMATION samples."""
        comb1 = IntegratorIQ(self.sums[2] - self.delayed[0])
        comb2 = IntegratorIQ(comb1 - self.delayed[1])
        comb3 = IntegratorIQ(comb2 - self.delayed[2])
        self.delayed = self.sums[2], comb1, comb2
        return IQ(comb3 / DECIMATION**3)


@dataclass
class Fir:
    """Each sample is stored twice, so that the latest ones always lie side by side."""

    history: lw.FixedArray = field(default_factory=lambda: IQ.zeros(2 * len(TAPS)))
    newest: int = 0

    def push(self, z):
        self.newest = (self.newest or len(TAPS)) - 1
        self.history[self.newest] = self.history[self.newest + len(TAPS)] = z
        acc = AccIQ(0)
        for k in range(len(TAPS)):
            acc += self.history[self.newest + k] * TAPS[k]
        return IQ(acc)


@dataclass
class Biquad:
    inputs: tuple = (IQ(0), IQ(0))
    outputs: tuple = (IQ(0), IQ(0))

    def push(self, x):
        (x1, x2), (y1, y2), c = self.inputs, self.outputs, SECTION
        y = IQ(c[0] * x + c[1] * x1 + c[2] * x2 + c[3] * y1 + c[4] * y2)
        self.inputs, self.outputs = (x, x1), (y, y1)
        return y


def magnitude(z):
    """CORDIC: turns the vector onto the real axis by shifts and adds."""
    x, y = Vector(abs(z.real)), Vector(z.imag)
    for k in range(ROTATIONS):
        dx, dy = y >> k, x >> k
        if y < 0:
            x -= dx
            y += dy
        else:
            x += dx
            y -= dy
    return x


@dataclass
class Leveler:
    gain: lw.Fixed = Gain(1)

    def push(self, z):
        leveled = IQ(z * self.gain)
        self.gain += (LEVEL - magnitude(leveled)) / 16
        return leveled


@dataclass
class DownConverter:
    mixer: Mixer
    cic: Cic = field(default_factory=Cic)
    fir: Fir = field(default_factory=Fir)
    biquad: Biquad = field(default_factory=Biquad)
    leveler: Leveler = field(default_factory=Leveler)
    waiting: int = 0  # samples since the last output

    @lw.jit
    def process(self, x):
        out = IQ.zeros((self.waiting + len(x)) // DECIMATION)
        count = 0
        for sample in x:
            self.cic.push(self.mixer.push(sample))
            self.waiting += 1
            if self.waiting == DECIMATION:
                out[count] = self.leveler.push(self.biquad.push(self.fir.push(self.cic.output())))
                count += 1
                self.waiting = 0
        return out


def down_convert(x, step):
    """A whole recording, through a new receiver."""
    return DownConverter(Mixer(step)).process(x)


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
    print(f"the gain loop settles at a magnitude of {abs(out[-500:].to_complex()).mean():.3f}")

    receiver = DownConverter(Mixer(step))
    blocks = [receiver.process(x[start : start + 1001]) for start in range(0, len(x), 1001)]
    assert np.array_equal(np.concatenate(blocks), out)
    print("the same bits in blocks of 1001 samples")

    if importlib.util.find_spec("apytypes") is None:
        print("install apytypes to check the bits against its model")
        return
    import down_converter_apytypes as model

    arguments = [array.to_apytypes() for array in (x, OSCILLATOR.real, OSCILLATOR.imag, TAPS, SECTION)]
    assert np.array_equal(out.raw, Sample.array(model.down_convert(step.raw, *arguments)).raw)
    theirs = min(timeit.repeat(lambda: model.down_convert(step.raw, *arguments), number=1, repeat=3))
    print(f"the same bits as the APyTypes model, {theirs / ours:.0f} times as fast")


if __name__ == "__main__":
    main()
