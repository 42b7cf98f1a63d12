"""A kernel on Vulkan gives what it gives undecorated, or on the CPU."""

from dataclasses import dataclass

import numpy as np
import pytest
from support import gpu_kernels
from support.gpu_kernels import EXACT, assert_same
from support.gpu_programs import fault_of, program_for

import lanewise as lw


@pytest.mark.parametrize("function", EXACT, ids=lambda function: function.__name__)
def test_the_same_bits_as_python(function, on_gpu):
    given, expected = EXACT[function](), EXACT[function]()
    assert_same((on_gpu(function)(*given), *given), (function(*expected), *expected))


@pytest.mark.parametrize("seed", range(1, 9))
def test_random_programs(seed, device):
    assert fault_of(program := program_for(seed)) == "", program


def test_reductions_have_the_bits_of_the_cpu_and_count_the_start_once(on_gpu):
    gpu, cpu = on_gpu(gpu_kernels.statistics), lw.jit(gpu_kernels.statistics)
    x, k = gpu_kernels.ALL[gpu_kernels.statistics]()
    for length in (0, 1, 127, 128, 513, 5000):
        assert gpu(x[:length], k[:length]) == cpu(x[:length], k[:length])
        assert gpu(x[:length], k[:length])[1:] == gpu.py_func(x[:length], k[:length])[1:]


def test_nested_loops_make_one_grid_with_the_sum_of_the_cpu(on_gpu):
    def total(a):
        s = 1.0
        for i in lw.prange(a.shape[0]):
            for j in lw.prange(1, a.shape[1]):
                for k in lw.prange(a.shape[2] - 1, -1, -1):
                    s += a[i, j, k]
        return s

    gpu, cpu, rng = on_gpu(total), lw.jit(total), np.random.default_rng(0)
    for shape in ((3, 6, 700), (40, 2, 3), (5, 1, 4), (5, 4, 0)):
        a = rng.normal(size=shape)
        assert gpu(a) == cpu(a)
    assert all("3-D grid" in loop.reason for loop in gpu.explain(a).loops)


def test_a_sum_that_one_invocation_makes_alone_has_the_order_of_the_cpu_too(on_gpu):
    def sums(a, out):
        whole = np.float32(0)
        for i in lw.prange(len(out)):
            row = np.float32(1)
            for j in lw.prange(a.shape[1] - i):
                row += a[i, j]
            out[i] = row
            whole += row
        return whole

    gpu, cpu = on_gpu(sums), lw.jit(sums)
    for overlaps in (False, True):
        given, expected = np.tile(np.random.default_rng(0).random((50, 777), np.float32), (2, 1, 1))
        outs = [a[-1, :50] if overlaps else np.zeros(50, np.float32) for a in (given, expected)]
        assert_same((gpu(given, outs[0]), outs[0]), (cpu(expected, outs[1]), outs[1]))


def test_math_functions_are_within_an_ulp(on_gpu):
    @on_gpu
    def functions(x, out):
        for i in lw.prange(len(x)):
            out[i, 0], out[i, 1], out[i, 2] = np.log(x[i]), np.sin(x[i]), np.exp(1 / x[i])

    x = np.geomspace(0.02, 1e30, 500).astype(np.float32)
    functions(x, out := np.zeros((500, 3), np.float32))
    exact = np.stack([np.log(x, dtype=float), np.sin(x, dtype=float), np.exp(1 / x, dtype=float)], axis=1)
    assert (abs(out - exact) <= abs(np.spacing(out))).all()


def test_nan_infinity_and_the_sign_of_zero_are_kept(on_gpu):
    def arithmetic(x, out):
        for i in lw.prange(len(x)):
            for j in lw.prange(len(x)):
                a, b = x[i], x[j]
                out[i, j] = a * 0, a + 0, a - a, (a + b) - b, min(a, b), a != b, a % b, np.rint(a), lw.med3(a, b, -b)

    x = np.array([np.nan, np.inf, -np.inf, 0.0, -0.0, 1e-8, -0.3, 2.5, -7, 1e30])
    given, expected = np.zeros((2, 10, 10, 9))
    on_gpu(arithmetic)(x, given)
    with np.errstate(all="ignore"):
        arithmetic(x, expected)
    assert_same(given, expected)


def test_serial_code_between_loops_sees_their_results(on_gpu):
    def diffuse(u, steps):
        v, history = np.empty(len(u)), np.zeros(steps)
        for step in range(steps):
            v[0], v[-1] = u[1], u[-2]
            for i in lw.prange(1, len(u) - 1):
                v[i] = (u[i - 1] + u[i + 1]) * 0.5
            history[step] = v[len(v) // 2]
            u, v = v, u
        for i in range(1, len(u)):
            u[i] += u[i - 1]
        peak = 0.0
        for i in lw.prange(len(u)):
            peak = max(peak, u[i] + v[i])
        return u, history, peak

    kernel = on_gpu(diffuse)
    for steps in (1, 4):
        given, expected = np.arange(300.0) ** 2, np.arange(300.0) ** 2
        assert_same((*kernel(given, steps), given), (*diffuse(expected, steps), expected))


def test_a_loop_that_must_keep_its_order_runs_in_one_invocation(on_gpu):
    @on_gpu
    def argmax(x):
        best, place = x[0], 0
        for i in lw.prange(len(x)):
            if x[i] > best:
                best, place = x[i], i
        return place

    x = np.random.default_rng(0).integers(0, 50, 1000) / 2
    assert argmax(x) == x.argmax()
    assert "on the GPU: one invocation" in str(argmax.explain(x))


def test_overlapping_and_strided_arguments(on_gpu):
    def double(x, out):
        for i in lw.prange(len(out)):
            out[i] = (2 * x[i] + 1) % 1009

    kernel = on_gpu(double)
    for source, target in (np.s_[:, :], np.s_[:-1, 1:], np.s_[1:, :-1], np.s_[::-1, :], np.s_[::2, 1::2]):
        given, expected = np.arange(400), np.arange(400)
        kernel(given[source], given[target])
        double(expected[source], expected[target])
        assert_same(given, expected)


def test_more_parameters_than_push_constants_hold(on_gpu):
    def add(arrays, out):
        a, b, c, d, e, f, g, h = arrays
        for i in lw.prange(len(out)):
            out[i] = a[i] + b[i] - c[i] + d[i] * e[i] + f[i] - g[i] * h[i]

    arrays = tuple(np.random.default_rng(0).integers(0, 99, (8, 50)))
    given, expected = np.zeros((2, 50), int)
    on_gpu(add)(arrays, given)
    add(arrays, expected)
    assert_same(given, expected)


def test_the_lowest_failing_iteration_raises_and_earlier_ones_have_run(on_gpu):
    class Odd(Exception):
        pass

    @on_gpu
    def gather(x, where, out):
        for i in lw.prange(len(out)):
            if where[i] == 7:
                raise Odd("seven")
            out[i] = x[where[i]]

    x, where, out = np.arange(1.0, 6.0), np.full(9000, -1), np.zeros(9000)
    where[4321:] = -(10**15) - np.arange(9000 - 4321)
    with pytest.raises(IndexError, match="index -1000000000000000 is out of bounds for axis 0 with size 5"):
        gather(x, where, out)
    assert (out[:4321] == 5).all()
    assert not out[4321:].any()
    where[4000] = 7
    with pytest.raises(Odd, match="seven"):
        gather(x, where, out)


def test_a_failed_check_guards_an_address_that_all_invocations_share(on_gpu):
    @on_gpu
    def spread(x, k, out):
        for i in lw.prange(len(out)):
            out[i] = x[k, k]

    for x in (np.ones((3, 3)), np.ones((0, 10**14))):
        with pytest.raises(IndexError):
            spread(x, 10**13, np.zeros(100))


def test_a_sum_that_overflows_only_when_combined_raises(on_gpu):
    @on_gpu
    def total(x):
        s = 0
        for i in lw.prange(len(x)):
            s += int(x[i])
        return s

    assert total(np.full(500, 2**54)) == 500 * 2**54
    with pytest.raises(OverflowError):
        total(np.full(600, 2**54))


def test_division_by_a_zero_that_the_driver_can_see(on_gpu):
    def divide(x, out):
        for i in lw.prange(len(x)):
            out[i, 0], out[i, 1] = x[i] / 0.0, 0.0 / x[i]
            for k in range(2, 40):
                out[i, k] = (k - 2) / x[i] if k % 2 else x[i] / (k - 2)

    x, (given, expected) = np.array([np.nan, -np.inf, 0.0, -0.0, -2.0, 4.0]), np.zeros((2, 6, 40))
    on_gpu(divide)(x, given)
    with np.errstate(all="ignore"):
        divide(x, expected)
    assert_same(given, expected)


def test_an_iteration_makes_arrays_of_any_size(on_gpu, monkeypatch):
    def smooth(a, out):
        for i in lw.prange(len(a)):
            row, other = a[i] * 2, np.zeros(a.shape[1], np.int64)
            first = row
            for _ in range(3):
                row = np.cumsum(row) + other
                other[i % 2] += 1
            out[i] = row + first + np.sort(row[row > 0])[:2].sum()

    monkeypatch.setattr("lanewise.gpu.scratch._BUDGET", 1 << 16)  # so that rows are used again
    kernel = on_gpu(smooth)
    for shape in ((400, 7), (3, 3000), (0, 5)):
        a, (given, expected) = np.random.default_rng(0).integers(-9, 9, shape), np.zeros((2, *shape), int)
        kernel(a, given)
        smooth(a, expected)
        assert_same(given, expected)


def test_integer_histograms_run_in_parallel(on_gpu):
    def tally(keys, weights):
        counts, totals, highest = np.zeros(5, np.uint32), np.zeros(5, np.int64), np.zeros(5, np.int32)
        for i in lw.prange(len(keys)):
            counts[keys[i]] += 1
            totals[keys[i]] -= weights[i]
            highest[i % 5] = max(highest[i % 5], np.int32(weights[i]))
        return counts, totals, highest

    rng, kernel = np.random.default_rng(0), on_gpu(tally)
    arguments = rng.integers(0, 5, 3000), rng.integers(-(2**40), 2**40, 3000)
    assert_same(kernel(*arguments), tally(*arguments))
    assert kernel.explain(*arguments).loops[0].parallel


def test_fixed_point_sums_saturate_and_wrap_in_parallel(on_gpu):
    narrow, wide, wrapping = lw.Q(1, 15), lw.Q(2, 126), lw.Q(2, 15, overflow="wrap")

    def sums(x):
        a, b, c = narrow(0.25), wide(0), wrapping(1)
        for i in lw.prange(len(x)):
            a += x[i]
            b -= x[i] * x[i - 1]
            c += x[i]
        return a, b, c

    gpu, cpu = on_gpu(sums), lw.jit(sums)
    for scale in (0.001, 0.03, 0.5):
        x = narrow.array(np.random.default_rng(0).normal(size=2500) * scale)
        assert gpu(x) == cpu(x) == sums(x)
    assert gpu.explain(x).loops[0].parallel and cpu.explain(x).loops[0].parallel


@dataclass
class Wave:
    now: np.ndarray
    before: np.ndarray
    time: float = 0.0

    def advance(self, steps):
        for _ in range(steps):
            self.before, self.now = self.now, np.empty(len(self.now))
            for i in lw.prange(len(self.now)):
                self.now[i] = self.before[i - 1] + self.time
            self.time += 1


def test_fields_that_the_serial_code_assigns(on_gpu):
    given, expected = (Wave(np.arange(300.0), np.zeros(300)) for _ in range(2))
    on_gpu(Wave.advance)(given, 3)
    expected.advance(3)
    assert_same(tuple(vars(given).values()), tuple(vars(expected).values()))


def serial(x, items):
    for i in range(len(x)):
        x[i] = 0


def allocating(x, items):
    for i in lw.prange(len(x)):
        x[i] = np.argsort(np.arange(int(x[i])) % 3)[0]


def printing(x, items):
    for i in lw.prange(len(x)):
        print(i)


def listing(x, items):
    for i in lw.prange(len(x)):
        x[i] = items[i]


def factorial(n):
    return n * factorial(n - 1) if n else 1


def recursing(x, items):
    for i in lw.prange(len(x)):
        x[i] = factorial(i)


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (serial, "no prange loop"),
        (allocating, r"(?s)known ahead of the loop.*np.argsort"),
        (printing, "can't print"),
        (listing, "not lists"),
        (recursing, "recursive"),
    ],
)
def test_what_a_gpu_cannot_run_is_refused(function, cause, on_gpu):
    with pytest.raises(lw.CompileError, match=cause):
        on_gpu(function)(np.ones(3), [1, 2, 3])
