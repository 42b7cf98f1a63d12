"""Random `prange` kernels, run on Vulkan and undecorated.

Usage: PYTHONPATH=tests python -m support.gpu_programs FIRST_SEED COUNT
"""

import math
import re
import sys
import warnings
from contextlib import suppress
from unittest import mock

import numpy as np
from rich.console import Console
from rich.progress import track

import lanewise as lw
from support.generator.choices import Choices
from support.generator.comparison import define, first_fault
from support.generator.expressions import Index, is_float
from support.generator.programs import Program, indented

_RANGES = ("n", "n", "n", "1, n", "m, n", "n - 1, -1, -1", "0, n, 2", "n - 1, 0, -3", "0, n, m + 1")
_SPECIAL_FLOATS = (math.nan, math.inf, -math.inf, 0.0, -0.0, 1e-4, 1e9, -1e9)  # these seldom lead to a subnormal
_FAILURES = (ArithmeticError, IndexError, ValueError)


class PrangeProgram(Program):
    """Every store goes to an element of its own iteration, and only reductions are carried between iterations."""

    def _outer_loop(self):
        self.indices = []
        return self._prange("i", "n", self.choices.pick(*_RANGES))

    def _prange(self, name, bound, arguments):
        self.indices.append(Index(name, bound))
        self._parallel_depth = len(self.indices)
        if len(self.indices) < 3 and self.choices.chance(0.3 / len(self.indices)):
            self.shapes["inner_loop"] += 1
            self.deepest = max(self.deepest, len(self.indices) + 1)
            body = self._prange(self._name("j"), "m", self.choices.pick("m", "1, m", "m - 1, -1, -2", "min(i, m)"))
        else:
            body = self._block(2, may_continue=True)
        self.indices.pop()
        return [f"for {name} in lw.prange({arguments}):", *indented(body)]

    def _statement(self, depth):
        weights = {self._store: 9, self._reduction: 5, self._extreme: 2, self._selection: 2, self._local: 3}
        weights |= {self._induction: 0.5, self._raise: 0.5}
        if len(self.indices) > self._parallel_depth:
            weights |= {self._recurrence: 2, self._scan: 1, self._feedback: 1, self._break: 3}
        if depth:
            weights[self._branch] = 6
            weights |= {self._inner_loop: 4, self._inner_while: 2} if len(self.indices) < 3 else {}
        shape = self.choices.weighted(weights)
        self.shapes[shape.__name__.strip("_")] += 1
        return shape(depth)

    def _raise(self, depth):
        return [f"if {self.flag('rare')}:", "    raise ValueError('found')"]

    def _break(self, depth):
        return [f"if {self.condition()}:", "    break"]

    def _own_element(self, dtype):
        array = self.new_array(dtype, rank=len(self.indices))
        array.is_written = True
        return self.at(array, *self.indices)

    def _output(self, value):
        return f"{self._own_element({int: np.int64, float: np.float64}.get(value.type, value.type))} = {value}"

    def element(self, for_store=False):
        return self._own_element(self.dtype()) if for_store else super().element()

    def some_array(self, rank, for_store=False):
        usable = [a for a in self.arrays if a.role == "data" and len(a.lengths) == rank and not a.is_written]
        return (
            self.choices.pick(*usable)
            if usable and self.choices.chance(0.5)
            else self.new_array(self.dtype(), rank=rank)
        )

    def _total(self, type):
        """Never one that another statement updates, since two kinds of update make a dependence."""
        return self._carried(type, declared=self._results if self.choices.chance(0.35) else None)

    @property
    def depends_on_order(self):
        """A float sum's rounding does, and so does the overflow of a part of a Python int's product."""
        signs = {
            variable.text: "[-+*]" if is_float(variable.type) else r"\*"
            for variable, _ in self._results
            if is_float(variable.type) or variable.type is int
        }
        return any(re.search(rf"\b{name} {sign}|{sign} {name}\b", self.source) for name, sign in signs.items())


def program_for(seed):
    """The first program from this seed on whose answer the order of iterations has no bearing."""
    for attempt in range(100):
        program = PrangeProgram(Choices(1000 * seed + attempt))
        if not program.depends_on_order:
            return program
    raise AssertionError("every program depends on its order")


def fault_of(program):
    """Empty if the GPU agrees with Python. None if the loop is refused as it is on the CPU."""
    plain = define(program.source)
    kernel = lw.jit(target="vulkan", cache=False)(plain)

    def call(*arguments):
        arrays = [each for each in arguments if isinstance(each, np.ndarray)]
        before = [array.copy() for array in arrays]
        try:
            return kernel(*arguments)
        except _FAILURES:  # later iterations may have run, so only the exception is compared
            for array, content in zip(arrays, before, strict=True):
                array[...] = content
            with suppress(*_FAILURES), np.errstate(all="ignore"):
                plain(*arguments)
            raise

    with (
        mock.patch("support.generator.inputs._SPECIAL_FLOATS", _SPECIAL_FLOATS),
        warnings.catch_warnings(action="ignore"),
    ):
        try:
            return first_fault(program, call)[0]
        except lw.CompileError as error:
            if "prange loop" not in error.cause or "GPU" in error.cause:
                raise
            return None


def main(first, count):
    faults = refused = 0
    for seed in track(range(first, first + count), console=Console(stderr=True), transient=True):
        fault = fault_of(program := program_for(seed))
        refused += fault is None
        if fault:
            faults += 1
            print(f"--- seed {seed}: {fault}\n{program}", flush=True)
    print(f"{count - faults - refused} of {count} programs agree, {refused} are refused as dependent, {faults} differ")
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
