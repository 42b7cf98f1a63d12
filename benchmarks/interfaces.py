"""Times the ways to call a kernel against Numba, and fixed point outside kernels against APyTypes.

Each figure is the rival's time over lanewise's, the best of several runs taken in turns.
"""

import argparse
import timeit
from dataclasses import dataclass, field

import apytypes
import numba
import numpy as np
from numba.experimental import jitclass
from rich.console import Console
from rich.table import Table

import lanewise as lw

Q15, Q17, Acc = lw.Q(1, 15), lw.Q(1, 17), lw.Q(10, 30)


def gain(x, factor=2.0, offset=0.0):
    return x[0] * factor + offset


def product(a, b):
    return Q15(a * b)


def product_by_hand(a, b):
    return min((a * b + 0x3FFF + ((a * b >> 15) & 1)) >> 15, 0x7FFF)


def first_in(x, fmt):
    return fmt(x[0]).raw


def first_shifted(x, shift):
    return x[0] >> shift


@dataclass
class Smoother:
    level: float = 0.0
    count: int = 0
    history: np.ndarray = field(default_factory=lambda: np.zeros(8))

    @lw.jit
    def run(self, x):
        for sample in x:
            self.level += 0.25 * (sample - self.level)
            self.history[self.count & 7] = self.level
            self.count += 1
        return self.level


@jitclass([("level", numba.float64), ("count", numba.int64), ("history", numba.float64[::1])])
class NumbaSmoother:
    def __init__(self):
        self.level, self.count, self.history = 0.0, 0, np.zeros(8)

    run = Smoother.run.py_func


def call_rows():
    """Each row has a name, then a statement and its namespace for lanewise and for the rival."""
    arrays = {f"x{size}": np.ones(size) for size in (1, 64, 16384)}
    arrays |= {f"a{index}": np.ones(1, dtype) for index, dtype in enumerate("fdbhilBHIL")}
    ours = arrays | {"gain": lw.jit(gain), "product": lw.jit(product), "first": lw.jit(first_in), "state": Smoother()}
    ours |= {"half": Q15(0.5), "bits": Q17.array([0.5]), "fmt": Q15}
    theirs = arrays | {"gain": numba.njit(gain), "product": numba.njit(product_by_hand), "state": NumbaSmoother()}
    theirs |= {"first": numba.njit(first_shifted), "half": 0x4000, "bits": np.array([0x10000], np.int32), "fmt": 2}
    statements = {
        "call with defaults": "gain(x1)",
        "call with keywords": "gain(x1, factor=3.0, offset=1.0)",
        "calls of ten signatures in turn": "; ".join(f"gain(a{index}, 2.0, 0.0)" for index in range(10)),
        "call with fixed-point scalars": "product(half, half)",
        "call with a fixed-point array and a format": "first(bits, fmt)",
        **{f"method with state, {size:,} samples": f"state.run(x{size})" for size in (1, 64, 16384)},
    }
    return [(name, "Numba", (statement, ours), (statement, theirs)) for name, statement in statements.items()]


SCALARS = {
    "product": ("a * b", None),
    "sum": ("a + b", None),
    "comparison": ("a < b", None),
    "multiply and cast": ("Q15(a * b)", "(a * b).cast(1, 15, EVEN, SAT)"),
    "accumulate": ("total = acc; total += a * b", "(acc + a * b).cast(10, 30, EVEN, SAT)"),
    "from a float": ("Q15(0.3)", "APyFixed.from_float(0.3, 1, 15)"),
    "to a float": ("float(a)", None),
    "item of an array": ("x[3]", None),
    "store to an array": ("x[3] = a", None),
}
ARRAYS = {
    "sum of two": ("a + b", None),
    "multiply and cast": ("(a * b).astype(Q15)", "(a * b).cast(1, 15, EVEN, SAT)"),
    "times a scalar": ("a * gain", None),
    "comparison": ("a < b", None),
    "from floats": ("Q15.array(floats)", "APyFixedArray.from_float(floats, 1, 15)"),
    "to floats": ("a.to_float()", "a.to_numpy()"),
    "every other item, product": ("a[::2] * b[1::2]", None),
    "four columns, product": ("grid * grid", None),
    "four columns times a row": ("grid * row", None),
    "total": ("a.sum()", None),
    "dot": ("a @ b", None),
    "convolve with 16": ("a.convolve(taps)", None),
}


def fixed_rows(size):
    """A size of None gives the rows for scalars."""
    floats = np.random.default_rng(1).uniform(-1, 1, size or 16)
    ours = {"a": Q15.array(floats), "b": Q15.array(floats[::-1]), "taps": Q15.array(floats[:16])}
    ours |= {"x": Q15.array(floats), "acc": Acc.zeros(1), "gain": Q15.array([0.3])}
    ours |= {"grid": ours["a"].reshape(-1, 4), "row": ours["b"][:4]}
    theirs = {name: array.to_apytypes() for name, array in ours.items()}
    for names in (ours, theirs):
        names |= {name: names[name][0] for name in ("acc", "gain", *(() if size else "ab"))}
        names |= {"floats": floats, "Q15": Q15, "APyFixed": apytypes.APyFixed, "APyFixedArray": apytypes.APyFixedArray}
        names |= {"EVEN": apytypes.QuantizationMode.RND_CONV, "SAT": apytypes.OverflowMode.SAT}
    subject = f"{size:,} items" if size else "scalar"
    return [
        (f"{subject}: {name}", "APyTypes", (statement, ours), (rival or statement, theirs))
        for name, (statement, rival) in (ARRAYS if size else SCALARS).items()
    ]


def best_times(*sides, rounds=9):
    """By `timeit`, since a wrapper around a statement would cost more than some of them."""
    timers = [timeit.Timer(statement, globals=names) for statement, names in sides]
    for timer in timers:
        timer.timeit(1)
        if min(timer.repeat(3, 1)) < 1e-3:
            timer.timeit(60)  # the first calls on a short array are interpreted
    counts = [max(1, int(0.003 / min(timer.repeat(3, 1)))) for timer in timers]
    times = [[timer.timeit(count) / count for timer, count in zip(timers, counts, strict=True)] for _ in range(rounds)]
    return [min(column) for column in zip(*times, strict=True)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="run only the rows whose name holds one of these")
    wanted = parser.parse_args().names or [""]
    rows = [*call_rows(), *(row for size in (None, 16, 1000, 250_000) for row in fixed_rows(size))]
    table = Table("operation", "lanewise (us)", "rival", "ratio", box=None)
    for name, rival, *sides in rows:
        if any(part in name for part in wanted):
            ours, theirs = best_times(*sides)
            table.add_row(name, f"{ours * 1e6:.3f}", rival, f"{theirs / ours:.2f}")
    Console(width=120).print(table)


if __name__ == "__main__":
    main()
