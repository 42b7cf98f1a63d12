"""A benchmark case: a plain Python kernel, and how to make its arguments."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np


class Case(NamedTuple):
    group: str
    kernel: Callable
    arguments: Callable  # from a random generator and a size, which is roughly the number of elements
    tolerance: float = 0.0  # relative, where math functions may differ in the last bit


class Cases(list):
    def add(self, group, arguments, tolerance=0.0):
        def register(kernel):
            self.append(Case(group, kernel, arguments, tolerance))
            return kernel

        return register


def floats(random, *shape, dtype=np.float32):
    return random.standard_normal(shape).astype(dtype)


def positive(random, *shape, dtype=np.float32):
    return random.uniform(0.5, 2.0, shape).astype(dtype)


def integers(random, *shape, dtype=np.int16, low=None, high=None):
    limits = np.iinfo(dtype)
    low, high = limits.min if low is None else low, limits.max if high is None else high
    return random.integers(low, high, shape, dtype=dtype, endpoint=True)


def zeros(*shape, dtype=np.float32):
    return np.zeros(shape, dtype)


def side(size, least=4):
    """Of a square with about so many elements."""
    return max(least, int(size**0.5))
