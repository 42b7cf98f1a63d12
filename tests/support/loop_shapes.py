"""One kernel for each shape of loop that the vectorizer knows, with what `explain` should say of it."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

SHAPES = []


class Shape(NamedTuple):
    kernel: Callable
    arguments: Callable  # from a Data and a trip count
    note: str  # a phrase of the vectorized loop's report


def shape(arguments, note=""):
    def register(kernel):
        SHAPES.append(Shape(kernel, arguments, note))
        return kernel

    return register


class Data:
    """Seeded arrays with many ties, so that the order of the trips shows."""

    def __init__(self, seed):
        self.random = np.random.default_rng(seed)

    def floats(self, *size, dtype=np.float32):
        return (self.random.integers(-30, 30, size) / 7).astype(dtype)

    def special(self, *size, dtype=np.float32):
        return self.random.choice(np.array([0.0, -0.0, -1.5, np.nan, -np.inf, -2.0], dtype), size)

    def ints(self, *size, dtype=np.int32, low=-9, high=10):
        return self.random.integers(low, high, size).astype(dtype)

    def extreme(self, *size, dtype=np.int16):
        limits = np.iinfo(dtype)
        return self.random.choice(np.array([limits.min, limits.min, limits.max, 1, 77], dtype), size)

    def rare(self, size):
        return (self.random.random(size) < 0.01).astype(np.int32)

    def bytes(self, *size):
        return self.ints(*size, dtype=np.uint8, low=0, high=256)


def shifted_views(data, n):
    whole, gap = data.floats(n + 70), int(data.random.choice([0, 1, 3, 17, 70]))
    return (whole[:n], whole[gap : gap + n])[:: int(data.random.choice([1, -1]))]


# Access


@shape(lambda d, n: (d.floats(n), d.floats(n - n % 3 // 2)))
def output_may_be_short(x, out):
    for i in range(len(x)):
        out[i] = 2 * x[i] + out[i]


@shape(lambda d, n: (d.floats(n), d.floats(n)))
def backwards(x, out):
    for i in range(len(x) - 1, -1, -1):
        out[len(x) - 1 - i] = x[i] + i


@shape(lambda d, n: (d.floats(n), d.floats(n)))
def first_index_is_negative(x, out):
    for i in range(len(x)):
        out[i] = x[i] - x[i - 1]


@shape(lambda d, n: (d.floats(n), n // 2, d.floats(n)))
def rolled_by_negative_indices(x, shift, out):
    for i in range(len(x)):
        out[i] = x[i - shift]


@shape(lambda d, n: (d.floats(n), d.floats(n)))
def periodic_and_clamped_borders(x, out):
    n = len(x)
    for i in range(n):
        out[i] = x[(i - 1) % n] + x[(i + 1) % n] + x[min(i + 2, n - 1)] + x[max(i - 2, 0)]


@shape(lambda d, n: (d.floats(n), d.floats(n)))
def guarded_borders(x, out):
    for i in range(len(x)):
        if i == 0 or i >= len(x) - 1:
            out[i] = 0
        else:
            out[i] = x[i + 1] - x[i - 1]


@shape(lambda d, n: (d.floats(9), d.ints(n, high=9 + n % 2), d.floats(n)), "tested in every lane")
def gather(table, index, out):
    for i in range(len(index)):
        value = table[index[i]]
        out[i] = np.sqrt(abs(value)) / (value * value + 1)


@shape(lambda d, n: (d.bytes(n, 3), d.bytes(n)), "interleaved by 3")
def gray(rgb, out):
    for i in range(len(out)):
        out[i] = rgb[i, 0] // 4 + rgb[i, 1] // 2 + rgb[i, 2] // 4


@shape(lambda d, n: (d.floats(2 * n), d.floats(2 * n)), "interleaved by 2")
def complex_square(iq, out):
    for i in range(len(iq) // 2):
        re, im = iq[2 * i], iq[2 * i + 1]
        out[2 * i] = re * re - im * im
        out[2 * i + 1] = 2 * re * im


@shape(lambda d, n: (d.ints(max(0, 4 * n - 3), dtype=np.int16), d.ints(n, dtype=np.int16)), "interleaved by 4")
def decimate(x, out):
    for i in range(len(out)):
        out[i] = x[4 * i]


# Branches


@shape(lambda d, n: (d.ints(n), d.ints(n)), "under a mask")
def conditional_store(x, out):
    for i in range(len(x)):
        if x[i] > 0:
            out[i] = x[i] * 3


@shape(lambda d, n: (d.floats(n), d.floats(n)))
def every_branch_stores(x, out):
    for i in range(len(x)):
        if x[i] > 1:
            out[i] = 1
        elif x[i] < -1:
            out[i] += x[i]
        else:
            out[i] = x[i]


@shape(lambda d, n: (d.floats(n), n % 2 == 1, d.floats(n * (n % 2)), d.floats(n)))
def unused_array_is_empty(x, is_weighted, weights, out):
    for i in range(len(x)):
        value = x[i]
        if is_weighted:
            value *= weights[i]
        out[i] = value


@shape(lambda d, n: (d.floats(n) * np.float32(10.0) ** d.ints(n, low=0, high=n % 2 * 30 + 1), d.special(n) - 0.1))
def wraps_around(x, period):
    for i in range(len(x)):
        if i % 3:
            x[i] = x[i] % period[i] + x[i] // 0.7


# Reductions


@shape(lambda d, n: (d.extreme(n, dtype=np.int32),), "reduction")
def integer_reductions(x):
    total, product, ones = np.int32(7), np.int32(3), np.int32(-1)
    any_bits, parity, low = np.int32(64), np.int32(40854), np.int32(5)
    for i in range(len(x)):
        total -= x[i]
        product *= x[i] | 1
        ones &= x[i] | 6
        any_bits |= x[i] & 3
        parity ^= x[i]
        low = min(low, x[i])
    return total, product, ones, any_bits, parity, low


@shape(lambda d, n: (d.ints(n, dtype=np.int64) << d.ints(n, dtype=np.int64, low=0, high=50),), "reduction")
def python_sum_of_large_terms(x):
    total = 1
    for i in range(len(x)):
        if x[i] != 3:
            total += int(x[i])
    return total


@shape(lambda d, n: (d.floats(n),), "reduction")
def count(x):
    found = 1
    for i in range(len(x)):
        if x[i] > 1:
            found += 1
    return found


@shape(lambda d, n: (d.bytes(n), d.bytes(n)))
def sums_of_bytes(a, b):
    distance = total = equal = 0
    for i in range(len(a)):
        distance += abs(int(a[i]) - int(b[i]))
        total += int(a[i])
        equal += int(a[i] > b[i])
    return distance, total, equal


@shape(lambda d, n: (d.extreme(n), d.extreme(n)), "reduction")
def dot_of_shorts(a, b):
    total = 0
    for i in range(len(a)):
        total += int(a[i]) * int(b[i])
    return total


@shape(lambda d, n: (d.rare(n),))
def any_and_all(x):
    some, every = np.False_, np.True_
    for i in range(len(x)):
        if x[i]:
            some = np.True_
        every = every and x[i] == 0
    return some, every


# Selections


@shape(lambda d, n: (d.special(n + 1),), "chosen across lanes")
def maximum_among_zeros_and_nans(x):
    best = x[0]
    for i in range(len(x)):
        best = max(best, x[i])
    return best


@shape(lambda d, n: (d.special(n + 1),), "chosen across lanes")
def maximum_that_takes_nans(x):
    best = x[0]
    for i in range(len(x)):
        best = max(x[i], best)
    return best


@shape(lambda d, n: (d.floats(n),), "chosen across lanes")
def minimum_else_maximum(x):
    low, high = np.float32(np.inf), np.float32(-np.inf)
    for i in range(len(x)):
        if x[i] < low:
            low = x[i]
        elif x[i] > high:
            high = x[i]
    return low, high


@shape(lambda d, n: (d.special(n, dtype=np.float64), d.floats(n)), "chosen across lanes")
def first_argmax_with_payload(x, payload):
    best, where, kept = np.float64(-1.5), -1, np.float32(9)
    for i in range(len(x)):
        if x[i] > best:
            best, where, kept = x[i], i, payload[i]
    return best, where, kept


@shape(lambda d, n: (d.ints(n),), "chosen across lanes")
def last_argmin(x):
    best, where = np.int32(-8), -1
    for i in range(len(x)):
        if x[i] <= best:
            best, where = x[i], i
    return best, where


@shape(lambda d, n: (d.rare(n), d.ints(n)), "chosen across lanes")
def last_match(x, out):
    last = -1
    for i in range(len(x)):
        if x[i] > 0:
            last = i
        else:
            out[i] = 7
    return last


# Exits


@shape(lambda d, n: (d.rare(n),), "exit")
def search(x):
    for i in range(len(x)):
        if x[i]:
            return i
    return -1


@shape(lambda d, n: (d.rare(n), d.ints(n), d.ints(n)), "exit")
def copy_and_sum_until(stop, x, out):
    total = 0
    for i in range(len(x)):
        out[i] = x[i]
        if stop[i]:
            break
        total += int(x[i])
    return total


@shape(lambda d, n: (1 - d.rare(n),), "exit")
def length_to_a_zero(x):
    i = 0
    while x[i] != 0:
        i += 1
    return i


@shape(lambda d, n: (d.rare(3 * n).reshape(3, n), d.ints(4)), "exit")
def search_each_row(x, found):
    for row in range(len(x)):
        for i in range(x.shape[1]):
            if x[row, i]:
                found[row + 1] = found[row] + i
                break


# Values that pass from trip to trip


@shape(lambda d, n: (d.floats(n), d.floats(n)), "from lane to lane")
def second_difference(x, out):
    before = earlier = np.float32(1)
    for i in range(len(x)):
        out[i] = x[i] - 2 * before + earlier
        earlier, before = before, x[i]
    return before, earlier


@shape(lambda d, n: (d.ints(n, dtype=np.int16), d.ints(n, dtype=np.int16)), "scan")
def prefix_sum(x, out):
    total = np.int16(5)
    for i in range(len(x)):
        out[i] = total
        total = np.int16(total + x[i])
    return total


@shape(lambda d, n: (d.special(n), d.floats(n)), "scan")
def running_maximum(x, out):
    peak = np.float32(-5)
    for i in range(len(x)):
        peak = max(peak, x[i])
        out[i] = peak


@shape(lambda d, n: (d.floats(n),), "in order")
def ordered_sum_of_costly_terms(x):
    total = np.float32(0.1)
    for i in range(len(x)):
        if x[i] > -3:
            total += np.sqrt(abs(x[i])) / (x[i] * x[i] + 1)
    return total


@shape(lambda d, n: (d.floats(n), d.floats(n // (1 + n % 3))), "compacted")
def compact(x, out):
    kept = 0
    for i in range(len(x)):
        if x[i] > 0:
            out[kept] = x[i]
            kept += 1
    return kept


@shape(lambda d, n: (d.ints(n, dtype=np.int64),), "compacted")
def compact_in_place(x):
    kept = 0
    for i in range(len(x)):
        if x[i] > 0:
            x[kept] = x[i]
            kept += 1
    return kept


@shape(lambda d, n: (d.ints(n), d.ints(n), d.ints(n)), "expanded")
def expand(flags, packed, out):
    taken = 0
    for i in range(len(flags)):
        value = np.int32(-1)
        if flags[i] > 0:
            value = packed[taken]
            taken += 1
        out[i] = value


@shape(lambda d, n: (d.special(n), d.floats(n)), "a scan that restarts")
def fills_forward(x, out):
    last = np.float32(3)
    for i in range(len(x)):
        if x[i] == x[i]:
            last = x[i]
        out[i] = last / 3
    return last


@shape(lambda d, n: (d.ints(n), d.ints(n)), "a scan that restarts")
def sums_within_groups(x, out):
    total = np.int32(5)
    for i in range(len(x)):
        if x[i] > 6:
            total = np.int32(1)
        if x[i] != -2:
            total += x[i]
        out[i] = total // 3
    return total


# Dependences


@shape(shifted_views)
def overlapping_arguments(x, out):
    for i in range(len(x)):
        out[i] = x[i] + 1


@shape(lambda d, n: (d.floats(n + 1), d.floats(n)))
def statements_change_places(a, b):
    for i in range(len(b)):
        a[i] = b[i] * 2
        b[i] = a[i + 1] + 1


@shape(lambda d, n: (d.floats(n + 8),))
def constant_distance(a):
    for i in range(8, len(a)):
        a[i] = a[i - 8] * 0.5 + 1


@shape(lambda d, n: (d.floats(n + 70), int(d.random.choice([0, 1, 5, 16, 70]))), "overlap tested")
def distance_known_at_run_time(a, gap):
    for i in range(70, len(a)):
        a[i] = a[i - gap] + 1


@shape(lambda d, n: (d.floats(n + 1), n // 2))
def one_element_is_read_throughout(a, pivot):
    for i in range(len(a)):
        a[i] = a[i] - a[pivot] + 1


@shape(lambda d, n: (d.ints(n), d.ints(2)), "reduction")
def sum_kept_in_memory(x, out):
    for i in range(len(x)):
        out[0] += x[i]


# Nests


@shape(lambda d, n: (d.floats(n + 6 - n % 5 // 4), d.floats(7), d.floats(n)), "inner loops in step")
def fir(x, taps, out):
    for i in range(len(out)):
        total = np.float32(0)
        for k in range(len(taps)):
            total += x[i + k] * taps[k]
        out[i] = total


@shape(lambda d, n: (d.floats(n + 5), d.floats(5), d.floats(n)), "inner loops in step")
def causal_fir_with_negative_indices(x, taps, out):
    for i in range(len(out)):
        for k in range(len(taps)):
            out[i] += x[i - k] * taps[k]


@shape(lambda d, n: (d.extreme(n + n % 7), d.extreme(n % 7 + 1), d.ints(n, dtype=np.int64)), "inner loops in step")
def exact_fir_of_shorts(x, taps, out):
    for i in range(len(out)):
        total = out[i]
        for k in range(len(taps)):
            total += np.int64(x[i + k]) * np.int64(taps[k])
        out[i] = total


@shape(lambda d, n: (d.extreme(n + 1), d.extreme(n % 6 + 1), d.ints(n)), "inner loops in step")
def wrapping_convolution_of_shorts(x, taps, out):
    for i in range(len(taps) - 1, len(out)):
        total = np.int32(0)
        for k in range(len(taps)):
            total += np.int32(x[i - k]) * np.int32(taps[k])
        out[i] = total


@shape(lambda d, n: (d.ints(n, dtype=np.int64) << d.ints(n, low=0, high=53 - n % 2 * 9), d.ints(n, dtype=np.int64) | 1))
def floor_division(x, y):
    for i in range(len(x)):
        x[i], y[i] = x[i] // y[i] + x[i] % 1000, x[i] % y[i]


@shape(lambda d, n: (d.floats(n % 11, 5), d.floats(5, n), d.floats(n % 11, n)), "inner loops in step")
def tiled_matmul(a, b, c):
    for i in range(a.shape[0]):
        for j in range(b.shape[1]):
            total = np.float32(0)
            for k in range(a.shape[1]):
                total += a[i, k] * b[k, j]
            c[i, j] = total


@shape(lambda d, n: (d.floats(n), 3, d.floats(n)), "inner loops in step")
def window_cut_at_the_borders(x, radius, out):
    for i in range(len(x)):
        total = np.float32(0)
        for j in range(max(0, i - radius), min(len(x), i + radius + 1)):
            total += x[j]
        out[i] = total


@shape(lambda d, n: (d.floats(3, 5), d.floats(5, n), d.floats(3, n)), "inner loops in step")
def matmul_into_memory(a, b, c):
    for i in range(a.shape[0]):
        for j in range(b.shape[1]):
            for k in range(a.shape[1]):
                c[i, j] += a[i, k] * b[k, j]


@shape(lambda d, n: (d.floats(n % 90), d.floats(n % 90)), "any lane is live")
def triangle(x, out):
    for i in range(len(x)):
        total = np.float32(0)
        for j in range(i):
            total += np.sqrt(abs(x[j] - x[i]))
        out[i] = total


@shape(lambda d, n: (d.floats(n) / 3, d.ints(n)), "any lane is live")
def escape_time(c, out):
    for i in range(len(c)):
        z = np.float32(0)
        for step in range(len(c) % 30):
            z = z * z + c[i]
            if abs(z) > 2:
                out[i] = step
                break
        else:
            out[i] = -1


@shape(lambda d, n: (d.floats(6, n), d.floats(6, n)), "inner loops in step")
def filter_each_channel(x, out):
    for channel in range(x.shape[1]):
        state = np.float32(0)
        for i in range(x.shape[0]):
            state = state * np.float32(0.9) + x[i, channel]
            out[i, channel] = state


@shape(lambda d, n: (d.floats(n, 2, dtype=float), d.floats(7, dtype=float) + n % 2 * 9, d.floats(n, 2)), "in step")
def updates_its_own_row_between_checks(points, sources, pull):
    for i in range(len(points)):
        for j in range(len(sources)):
            if points[i, 0] != sources[j]:
                strength = 1.0 / math.hypot(points[i, 0], sources[j] + 1)
                pull[i, 0] += strength
                pull[i, 1] -= strength * points[i, 1]


@shape(lambda d, n: (d.ints(n, high=30), d.ints(9), d.ints(n)), "any lane is live")
def records_matches_until_it_stops(keys, table, found):
    for i in range(len(keys)):
        for j in range(len(table)):
            if table[j] == keys[i]:
                found[i] = j
            if table[j] > keys[i] + 12:
                break


@shape(lambda d, n: (d.floats(n), np.sort(d.floats(21)), d.ints(n)), "gathered")
def bisects(x, edges, out):
    for i in range(len(x)):
        low, high = 0, len(edges)
        while low < high:
            middle = (low + high) // 2
            if edges[middle] <= x[i]:
                low = middle + 1
            else:
                high = middle
        out[i] = low


@shape(lambda d, n: (d.floats(n % 70, 9 + n % 5), d.floats(n % 70, 14), d.floats(n % 70)), "transposed rows")
def smooths_each_row(x, out, last):
    for row in range(x.shape[0]):
        state = np.float32(0)
        for i in range(1, x.shape[1]):
            state = state * np.float32(0.9) + x[row, i] / 3
            out[row, i] = state
        last[row] = state


@shape(lambda d, n: (d.bytes(n % 70, 9 + n % 7), d.ints(n % 70, dtype=np.int64)), "transposed rows")
def hashes_each_row(rows, out):
    for i in range(len(rows)):
        hash = 5381
        for j in range(rows.shape[1]):
            hash = ((hash ^ int(rows[i, j])) * 33) & 0xFFFFFF
        out[i] = hash


@shape(lambda d, n: (d.floats(n), n % 13 - 2, n % 3 - 1, d.floats(n)), "inner loops in step")
def sums_a_sliding_slice(x, before, after, out):
    for i in range(len(x)):
        total = np.float32(0)
        for value in x[i - before : i + after]:
            total += value
        out[i] = total


@shape(lambda d, n: (d.ints(n % 70, 5 + n % 29), d.ints(n % 70)), "when its inner loop makes under")
def sums_rows_that_may_be_short(x, out):
    for i in range(len(x)):
        total = np.int32(0)
        for j in range(x.shape[1]):
            total += x[i, j] // 3
        out[i] = total
