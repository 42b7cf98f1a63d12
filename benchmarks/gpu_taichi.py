"""Times lanewise against Taichi's Vulkan back end, on the same driver: `python benchmarks/gpu_taichi.py`.

Both keep their default settings, so Taichi checks no index and may reorder floats. Arrays stay on the device, except in
the last row. The two take turns, and each figure is the best wall-clock time of a call that is waited for.
"""

import os

import numpy as np
import taichi as ti
from gpu_kernels import CASES, numbers, saxpy
from rich.console import Console
from rich.progress import track
from rich.table import Table
from timing import seconds_per_call

import lanewise as lw
from lanewise.runtime.vulkan.devices import summary

ROUNDS = 30
SMALL = 1000

os.environ["TI_SKIP_VERSION_CHECK"] = "ON"  # or it asks a server
ti.init(arch=ti.vulkan, enable_fallback=False, offline_cache=False, log_level=ti.WARN)
Vector, Matrix = ti.types.ndarray(ndim=1), ti.types.ndarray(ndim=2)


@ti.kernel
def taichi_saxpy(a: ti.f32, x: Vector, y: Vector):
    for i in x:
        y[i] = a * x[i] + y[i]


@ti.kernel
def taichi_stencil(a: Matrix, out: Matrix):
    for i, j in ti.ndrange((1, a.shape[0] - 1), (1, a.shape[1] - 1)):
        out[i, j] = (a[i - 1, j] + a[i + 1, j] + a[i, j - 1] + a[i, j + 1]) * 0.25


@ti.kernel
def taichi_reduction(x: Vector) -> ti.f32:
    total = 0.0
    for i in x:
        total += x[i]
    return total


@ti.kernel
def taichi_mandelbrot(step: ti.f32, out: Matrix):
    for i, j in out:
        real, imaginary = j * step - 2, i * step - 1.5
        x, y, count = 0.0, 0.0, 0
        while count < 100 and x * x + y * y < 4:
            x, y = x * x - y * y + real, 2 * x * y + imaginary
            count += 1
        out[i, j] = count


@ti.kernel
def taichi_nbody(position: Matrix, force: Matrix):
    for i in range(position.shape[0]):
        fx, fy, fz = 0.0, 0.0, 0.0
        for j in range(position.shape[0]):
            dx = position[j, 0] - position[i, 0]
            dy = position[j, 1] - position[i, 1]
            dz = position[j, 2] - position[i, 2]
            squared = dx * dx + dy * dy + dz * dz + 0.01
            weight = 1 / (squared * ti.sqrt(squared))
            fx += dx * weight
            fy += dy * weight
            fz += dz * weight
        force[i, 0] = fx
        force[i, 1] = fy
        force[i, 2] = fz


def taichi_array(array):
    made = ti.ndarray(ti.f32 if array.dtype == np.float32 else ti.i32, array.shape)
    made.from_numpy(array)
    return made


def converted(arguments, convert):
    return [convert(each) if isinstance(each, np.ndarray) else each for each in arguments]


def race(function, arguments, ours, theirs):
    """Gives both times, having checked that both compute the same."""
    kernel, rival = lw.jit(target="vulkan")(function), globals()[f"taichi_{function.__name__}"]
    own, other = converted(arguments, ours), converted(arguments, theirs)

    def waited():
        result = rival(*other)
        ti.sync()
        return result

    result, expected = kernel(*own), waited()
    if result is None:
        result, expected = np.asarray(own[-1]), other[-1] if theirs is np.copy else other[-1].to_numpy()
    assert np.isclose(result, expected, rtol=1e-2, atol=1e-1).mean() > 0.999, function.__name__

    return seconds_per_call(lambda: kernel(*own), waited, rounds=ROUNDS)


def main():
    rows = {
        function.__name__: race(function, make(), lw.to_device, taichi_array)
        for function, make in track(CASES.items(), console=Console(stderr=True), transient=True)
    }
    small = (0.5, numbers(SMALL), numbers(SMALL))
    rows[f"saxpy on {SMALL} NumPy items"] = race(saxpy, small, np.copy, np.copy)
    table = Table("kernel", "lanewise, ms", "Taichi, ms", "speed-up", caption=summary())
    for name, (ours, theirs) in rows.items():
        table.add_row(name, f"{1e3 * ours:.3f}", f"{1e3 * theirs:.3f}", f"{theirs / ours:.2f}")
    Console().print(table)


if __name__ == "__main__":
    main()
