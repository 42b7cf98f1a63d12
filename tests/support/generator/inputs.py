"""Arguments for a generated kernel. Each array touches a page that faults, so a stray access shows at once."""

import ctypes
import dataclasses
import math
import mmap
from functools import cache

import numpy as np
from numpy.lib.stride_tricks import as_strided

from support.generator.cases import COMPLEXES, is_float

# Around every vector width, with interleaving, and around an epilogue's.
TRIP_COUNTS = (
    (0, 1, 2, 3),
    (4, 5, 7, 8, 9),
    (15, 16, 17, 24),
    (31, 32, 33, 47),
    (63, 64, 65, 77),
    (96, 127, 128, 129),
    (161, 255, 256, 257, 300),
)
_SPECIAL_FLOATS = (math.nan, math.inf, -math.inf, 0.0, -0.0, 1e-40, 3e38, -3e38)
_STYLES = ("plain", "plain", "positive", "ties", "rising", "wide", "special", "one special")
# Python ints, by the name of their kind. Each kind of a kernel's argument is compiled once.
NEAR_32_BITS, NEAR_64_BITS, SMALL = "int near 32 bits", "int near 64 bits", "small int"
_PROT_NONE = 0


@cache
def _guarded(number, pages):
    """Bytes between two pages that can't be touched. Each `number` has its own, which is used again and again."""
    region = np.frombuffer(mmap.mmap(-1, (pages + 2) * mmap.PAGESIZE), np.uint8)
    for guard in (region[: mmap.PAGESIZE], region[-mmap.PAGESIZE :]):
        assert ctypes.CDLL(None).mprotect(ctypes.c_void_p(guard.ctypes.data), mmap.PAGESIZE, _PROT_NONE) == 0
    return region[mmap.PAGESIZE : -mmap.PAGESIZE]


def _placed(number, content, at_end, gap):
    region = _guarded(number, 1 << ((content.nbytes + gap) // mmap.PAGESIZE).bit_length())
    start = len(region) - content.nbytes - gap if at_end else gap
    placed = region[start : start + content.nbytes].view(content.dtype)
    placed[:] = content
    return placed


def _numbers(rng, dtype, count, style):
    if dtype in COMPLEXES:
        return _numbers(rng, np.empty(0, dtype).real.dtype.type, 2 * count, style).view(dtype)
    if dtype is np.bool_:
        return rng.random(count) < 0.5
    if is_float(dtype):
        if style == "small":
            return rng.integers(-4, 5, count).astype(dtype)
        if style == "ties":
            return rng.choice([0.0, -0.0, 1.0, -1.0, 2.0][: rng.integers(2, 6)], count).astype(dtype)
        values = rng.normal(0, 3, count)
        specials = rng.choice(_SPECIAL_FLOATS, count)
    else:
        info = np.iinfo(dtype)
        if style == "wide":
            return rng.integers(info.min, info.max, count, dtype, endpoint=True)
        spread = 3 if style in ("ties", "small") else 100
        values = rng.integers(max(info.min, -spread), spread, count, dtype)
        specials = rng.choice(np.array([info.min, info.min + 1, info.max - 1, info.max, 0], dtype), count)
    if style == "rising":
        values.sort()
    if style == "positive":
        values = abs(values) + 1
    share = {"special": 0.2, "one special": 1.5 / max(count, 1)}.get(style, 0)
    return np.where(rng.random(count) < share, specials, values).astype(dtype)


def _raw(rng, format, count, style):
    """Raw bits of a fixed-point format, in its storage type."""
    dtype, low, high = format.zeros(0).raw.dtype.type, format.min.raw, format.max.raw
    if style in ("plain", "wide"):
        return rng.integers(low, high, count, dtype, endpoint=True) >> dtype(rng.choice((0, 0, format.width // 2)))
    if style == "positive":  # long runs of these are what fills an accumulator
        return np.full(count, (low, high)[rng.integers(2)], dtype)
    return np.clip(_numbers(rng, dtype, count, style), dtype(low), dtype(high))


def _scalar(rng, program, type, style):
    if type in program.formats:
        return program.formats[type].from_raw(int(_raw(rng, program.formats[type], 4, style)[0]))
    if dataclasses.is_dataclass(type):
        return type()
    near = int(rng.choice((0, 1, 2, 3, 7, 20, 70, 300)))
    if type == NEAR_32_BITS:
        return (2**31 - 1 - near, near - 2**31, near, -near, 2**30 - near)[rng.integers(5)]
    if type == NEAR_64_BITS:
        size = (2**63 - 1, 2**63 - 1, 2**62 + 5, 2**53 + 5, 2**48 + 5, 2**32 + 5, 2**31 + 300)[rng.integers(7)] - near
        return size if rng.random() < 0.6 else -size - 1
    if type == SMALL:
        return int(rng.integers(-4, 10))
    return type(_numbers(rng, {int: np.int16, float: np.float64}.get(type, type), 4, style)[0])


def _content(rng, array, count, n, m, style):
    if array.role in ("data", "private"):
        return _numbers(rng, array.dtype, count, style)
    if array.role == "counts":
        return rng.integers(0, m + 1, count)
    if array.role == "indices":
        least = -n if array.dtype is not np.uint8 and rng.random() < 0.3 else 0
        indices = rng.integers(least, max(min(n, rng.choice((3, 256, 256))), 1), count)
        if count and rng.random() < 0.1:
            indices[rng.integers(count)] = n + 20
        return indices.astype(array.dtype)
    shares = (0, 0.03, 0.5, 0.5, 0.97, 1) if array.role == "flags" else (0, 1 / max(count, 1), 2 / max(count, 1))
    return (rng.random(count) < rng.choice(shares)).astype(array.dtype)


def _count(shape, layout):
    """How many elements lie behind an array."""
    size = math.prod(shape)
    spans = {"strided": 2 * size - 1, "zero strides": size // max(shape[0], 1), "sliding": sum(shape) - len(shape) + 1}
    return size and spans.get(layout, size)


def _view(flat, shape, layout):
    if layout in ("zero strides", "sliding"):
        rows = (0, *np.empty(shape[1:], flat.dtype).strides)
        return as_strided(flat, shape, rows if layout == "zero strides" else [flat.itemsize] * len(shape))
    if layout == "strided":
        return as_strided(flat, shape, 2 * np.array(np.empty(shape, flat.dtype).strides))
    view = flat[: math.prod(shape)].reshape(shape, order="F" if layout == "F" else "C")
    return view[::-1] if layout == "reversed" else view


def _sizes(rng, program, seed, is_small):
    """The outer trip count and the inner one, as far as Python runs them quickly."""
    counts = TRIP_COUNTS[: {1: None, 2: 5 + program.runs_long, 3: 3 + program.runs_long}[program.deepest]]
    if is_small:
        return int(rng.choice(counts[min(seed, len(counts) - 2)])), int(rng.choice((0, 1, 2, 3, 5)))
    n, m = rng.choice(counts[seed % len(counts)]), rng.choice((0, 1, 2, 3, 4, 5, 9, 18, 35))
    if seed == 0 and program.runs_long and program.deepest == 1 and "inner_while" not in program.features:
        n = rng.choice((1100, 4200, 20_000, 70_000), p=(0.6, 0.3, 0.07, 0.03))  # past what narrow lanes can count
    elif seed == 0 and program.runs_long and program.deepest == 2:
        n, m = rng.choice((3, 9, 17)), rng.choice((64, 77, 131, 270))
    elif program.deepest > 1 and n > 40:
        m = min(m, 5)
    return int(n), int(m)


class Inputs:
    """The arguments for one run, and all the memory behind them. The same `seed` gives the same ones anew."""

    def __init__(self, program, seed, is_small=False):
        rng = np.random.default_rng([seed, program.input_seed])
        n, m = _sizes(rng, program, seed, is_small)
        style = "small" if program.may_reorder else str(rng.choice(_STYLES))
        scalars = {name: _scalar(rng, program, type, style) for name, type in program.scalars.items()}
        self.arguments = [n, m, *scalars.values()]
        self.states = [value for value in scalars.values() if dataclasses.is_dataclass(value)]

        short = rng.choice(program.arrays) if program.arrays and rng.random() < 0.12 else None
        overlaps = program.may_overlap and rng.random() < 0.5
        self.memory = []
        self.notes = [f"n={n}, m={m}, {style} values", *(f"{name}={value!r}" for name, value in scalars.items())]
        for number, array in enumerate(program.arrays):
            shape = [max(0, *(eval(length, {"n": n, "m": m}) for length in axis)) for axis in array.lengths]
            if array is short:
                shape[-1] = max(0, shape[-1] - int(rng.choice((1, 2, 9))))
                self.notes.append(f"{array.name} is short")
            count, format = _count(shape, array.layout), program.formats.get(array.dtype)
            content = _raw(rng, format, count, style) if format else _content(rng, array, count, n, m, style)
            flat = _placed(number, content, rng.random() < 0.7, gap=int(array.layout == "unaligned"))
            if overlaps and array.role == "data":
                flat = self._overlapping(rng, program, array, flat)
            self.memory.append(flat)
            view = _view(flat, shape, array.layout)
            self.arguments.append(format.from_raw(view) if format else view)
        self._at_first = [flat.copy() for flat in self.memory]

    def reset(self):
        for flat, content in zip(self.memory, self._at_first, strict=True):
            flat[:] = content
        for state in self.states:
            state.__init__()

    def _overlapping(self, rng, program, later, flat):
        """Part of an earlier array's memory in place of `flat`, if one has room."""
        for array, earlier in zip(program.arrays, self.memory, strict=False):
            if array.role == "data" and array.dtype == later.dtype and len(earlier) >= len(flat):
                offset = min(len(earlier) - len(flat), int(rng.choice((0, 1, 3, 8))))
                self.notes.append(f"array {len(self.memory)} lies {offset} elements into {array.name}")
                return earlier[offset : offset + len(flat)]
        return flat
