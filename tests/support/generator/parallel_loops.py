"""Kernels whose outer loops are `prange`s, so that their trips must not depend on each other."""

import re

import numpy as np

from support.generator.cases import indented, is_float
from support.generator.expressions import Index
from support.generator.programs import Program

_RANGES = ("n", "n", "n", "1, n", "m, n", "n - 1, -1, -1", "0, n, 2", "n - 1, 0, -3", "0, n, m + 1")


class PrangeProgram(Program):
    """Every store goes to an element of its own iteration, and only reductions are carried between iterations."""

    state_share = 0

    def _outer_loop(self):
        self.indices = []
        return self._prange("i", "n", self.choices.pick(*_RANGES))

    def _prange(self, name, bound, arguments):
        self.indices.append(Index(name, bound))
        self._parallel_depth = len(self.indices)
        if len(self.indices) < 3 and self.choices.chance(0.3 / len(self.indices)):
            self.features["inner_loop"] += 1
            self.deepest = max(self.deepest, len(self.indices) + 1)
            body = self._prange(self.name("j"), "m", self.choices.pick("m", "1, m", "m - 1, -1, -2", "min(i, m)"))
        else:
            body = self._block(2, may_continue=True)
        self.indices.pop()
        return [f"for {name} in lw.prange({arguments}):", *indented(body)]

    def _statement(self, depth):
        weights = {self._store: 9, self._reduction: 5, self._extreme: 2, self._selection: 2, self._local: 3}
        weights[self._raise] = 0.5
        if depth == 2 and len(self.indices) == 1:  # under a condition, it would be a dependence
            weights[self._induction] = 0.5
        if len(self.indices) > self._parallel_depth:
            weights |= {self._recurrence: 2, self._scan: 1, self._feedback: 1, self._break: 3}
        if depth:
            weights[self._branch] = 6
            weights |= {self._inner_loop: 4, self._inner_while: 2} if len(self.indices) < 3 else {}
        shape = self.choices.weighted(weights)
        self.features[shape.__name__.strip("_")] += 1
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


class ThreadedProgram(PrangeProgram):
    """For the CPU's threads."""

    reducing = (("+", 10),)  # part of a product may overflow where the whole doesn't, and `x - s` is a dependence

    def _block(self, depth, may_continue=False):
        return super()._block(depth, may_continue and depth < 2)  # which would put an induction under a condition

    def _extreme(self, depth):
        value = self.value()
        best = self._total(value.type)
        return [f"{best} = {self.choices.pick('min', 'max')}({best}, {value})"]

    def finish(self, body):
        self.features["prange"] += 1
        self.needs_runtime = True
        super().finish(body)
        self.may_reorder |= self.depends_on_order
        self.runs_long = self.choices.chance(0.3)  # a short loop stays on one thread
