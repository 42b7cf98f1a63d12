"""Instructions executed per sample on a Cortex-M4: exported Q15 filters, beside plain C under `clang-22 -O2`.

Give `cortex-m55` as an argument for that processor.
Needs clang-22, lld-22, llvm-22 and qemu-system-arm. Both sides must pass the export's self-test, so they give the same
bits. QEMU logs each instruction that it runs; those inside the filter's function are counted, set-up included.
"""

import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np

import lanewise as lw

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests"))
from support.firmware import BOARDS, instructions_executed, run

Q15, Acc, Coefficient = lw.Q(1, 15), lw.Q(10, 30), lw.Q(2, 14)
ShortAcc = lw.Q(2, 30, overflow="wrap")
SAMPLES = 256


@lw.jit
def fir(x, taps):
    y = Q15.zeros(len(x) - len(taps) + 1)
    for i in range(len(y)):
        acc = Acc(0)
        for k in range(len(taps)):
            acc += x[i + k] * taps[k]
        y[i] = acc
    return y


@lw.jit
def fast_fir(x, taps):
    y = Q15.zeros(len(x) - len(taps) + 1)
    for i in range(len(y)):
        acc = ShortAcc(0)
        for k in range(len(taps)):
            acc += x[i + k] * taps[k]
        y[i] = acc
    return y


@lw.jit
def biquad(x, c):
    y = Q15.zeros(len(x))
    x1 = x2 = y1 = y2 = Q15(0)
    for n in range(len(x)):
        y[n] = c[0] * x[n] + c[1] * x1 + c[2] * x2 + c[3] * y1 + c[4] * y2
        x1, x2, y1, y2 = x[n], x1, y[n], y1
    return y


# The C has every advantage: `restrict`, no checks, no test for the accumulator's overflow, and a 32-bit clamp.
ROUNDING = """
#include <stddef.h>
#include <stdint.h>

static inline int16_t rounded(int64_t sum, int shift)
{
    int32_t y = (int32_t)((sum + ((sum >> shift) & 1) + (1 << (shift - 1)) - 1) >> shift);
    return (int16_t)(y < -32768 ? -32768 : y > 32767 ? 32767 : y);
}
"""
PARAMETERS = """(const int16_t *restrict x, size_t x_length, const int16_t *restrict c, size_t c_length,
    int16_t *restrict y, size_t y_capacity, size_t *restrict y_length)"""
PLAIN_C = {
    "fir": """
        *y_length = x_length - c_length + 1;
        for (size_t i = 0; i < *y_length; i++) {
            int64_t acc = 0;
            for (size_t k = 0; k < c_length; k++) acc += x[i + k] * c[k];
            y[i] = rounded(acc, 15);
        }
    """,
    "fast_fir": """
        *y_length = x_length - c_length + 1;
        for (size_t i = 0; i < *y_length; i++) {
            uint32_t acc = 0;
            for (size_t k = 0; k < c_length; k++) acc += (uint32_t)(x[i + k] * c[k]);
            y[i] = rounded((int32_t)acc, 15);
        }
    """,
    "biquad": """
        int16_t x1 = 0, x2 = 0, y1 = 0, y2 = 0;
        *y_length = x_length;
        for (size_t n = 0; n < x_length; n++) {
            y[n] = rounded((int64_t)(c[0] * x[n]) + c[1] * x1 + c[2] * x2 + c[3] * y1 + c[4] * y2, 14);
            x2 = x1, x1 = x[n], y2 = y1, y1 = y[n];
        }
    """,
}


def per_sample(kernel, coefficients, folder, target="cortex-m4"):
    """Ours, and clang's."""
    name, extra = kernel.__name__, 0 if kernel is biquad else len(coefficients) - 1
    x = Q15.array(np.random.default_rng(0).uniform(-1, 1, SAMPLES + extra))
    paths = kernel.export(folder, x, coefficients, target=target)
    ours = instructions_executed(paths, name, target, shutil.which)
    (folder / "plain.c").write_text(f"{ROUNDING}\nint {name}{PARAMETERS}\n{{{PLAIN_C[name]}return 0;\n}}\n")
    run(["clang-22", *BOARDS[target].flags, "-O2", "-ffreestanding", "-c", "plain.c", "-o", f"{name}.o"], folder)
    return ours / SAMPLES, instructions_executed(paths, name, target, shutil.which) / SAMPLES


def main():
    cases = [
        (f"FIR, {count} taps, {bits} bits", kernel, Q15.array(np.hamming(count) / count))
        for kernel, bits in ((fir, 40), (fast_fir, 32))
        for count in (8, 16, 31, 32, 64)
    ]
    cases.append(("biquad", biquad, Coefficient.array([0.0675, 0.1349, 0.0675, 1.1430, -0.4128])))
    print(f"{'':24}{'lanewise':>10}{'clang -O2':>11}{'ratio':>7}")
    for label, kernel, coefficients in cases:
        with tempfile.TemporaryDirectory() as folder:
            ours, theirs = per_sample(kernel, coefficients, Path(folder), *sys.argv[1:])
        print(f"{label:24}{ours:10.1f}{theirs:11.1f}{ours / theirs:7.2f}")


if __name__ == "__main__":
    main()
