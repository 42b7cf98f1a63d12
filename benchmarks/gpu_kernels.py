"""The kernels that the GPU benchmarks time, each with a function that makes its arguments."""

import numpy as np

import lanewise as lw


def saxpy(a, x, y):
    for i in lw.prange(len(x)):
        y[i] = a * x[i] + y[i]


def stencil(a, out):
    for i in lw.prange(1, a.shape[0] - 1):
        for j in lw.prange(1, a.shape[1] - 1):
            out[i, j] = (a[i - 1, j] + a[i + 1, j] + a[i, j - 1] + a[i, j + 1]) * 0.25


def reduction(x):
    total = np.float32(0)
    for i in lw.prange(len(x)):
        total += x[i]
    return total


def mandelbrot(step, out):
    for i in lw.prange(out.shape[0]):
        for j in lw.prange(out.shape[1]):
            real, imaginary = np.float32(j) * step - 2, np.float32(i) * step - 1.5
            x, y, count = np.float32(0), np.float32(0), np.int32(0)
            while count < 100 and x * x + y * y < 4:
                x, y = x * x - y * y + real, 2 * x * y + imaginary
                count += 1
            out[i, j] = count


def nbody(position, force):
    for i in lw.prange(len(position)):
        fx = fy = fz = np.float32(0)
        for j in range(len(position)):
            dx = position[j, 0] - position[i, 0]
            dy = position[j, 1] - position[i, 1]
            dz = position[j, 2] - position[i, 2]
            squared = dx * dx + dy * dy + dz * dz + 0.01
            weight = 1 / (squared * np.sqrt(squared))
            fx += dx * weight
            fy += dy * weight
            fz += dz * weight
        force[i, 0] = fx
        force[i, 1] = fy
        force[i, 2] = fz


def numbers(*shape):
    return np.random.default_rng(0).random(shape, np.float32)


CASES = {
    saxpy: lambda: (0.5, numbers(1 << 22), numbers(1 << 22)),
    stencil: lambda: (numbers(2000, 2000), numbers(2000, 2000)),
    reduction: lambda: (numbers(1 << 22),),
    mandelbrot: lambda: (np.float32(3 / 1000), np.zeros((1000, 1000), np.int32)),
    nbody: lambda: (numbers(4000, 3), numbers(4000, 3)),
}
