"""Kernels whose outer loop is a `prange`, so that its trips must not depend on each other."""

from support.generator.cases import indented, is_float
from support.generator.expressions import Index
from support.generator.programs import Program

_RANGES = ("n", "n", "n", "1, n", "m, n", "0, n, 3", "n - 1, -1, -1")


class ParallelLoops(Program):
    themes = (("short", 3), ("nest", 1), ("narrow", 1))
    state_share = 0

    def _outer_loop(self):
        self.features["prange"] += 1
        self.needs_runtime = True
        self.indices = [Index("i", "n")]
        return [f"for i in lw.prange({self.choices.pick(*_RANGES)}):", *indented(self._block(2, may_continue=True))]

    def _shapes(self):
        return {self._store: 5, self._reduction: 5, self._extreme: 3, self._local: 2}

    def some_array(self, rank, for_store=False):
        unwritten = [a for a in self.arrays if a.role == "data" and len(a.lengths) == rank and not a.is_written]
        if unwritten and self.choices.chance(0.5):
            return self.choices.pick(*unwritten)
        return self.new_array(self.dtype(), rank=rank)

    def _output(self, value):
        """Each trip has its own row."""
        inner, self.indices = self.indices, [self.indices[0], *self.indices[1:][-1:]]
        line = super()._output(value)
        self.indices = inner
        return line

    def _store(self, depth):
        return [self._output(self.value(3))]

    def _reduction(self, depth):
        value = self.value()
        self.may_reorder |= is_float(value.type)
        operator = self.choices.pick("+", "+", "-", *() if is_float(value.type) else "&|^")
        return [f"{self._carried(value.type)} {operator}= {value}"]

    def _extreme(self, depth):
        value = self.value()
        best = self._carried(value.type)
        return [f"{best} = {self.choices.pick('min', 'max')}({best}, {value})"]

    def _nested(self, lines):
        self.may_reorder = True  # what an inner loop carries may be added to a total
        return super()._nested(lines)

    def finish(self, body):
        super().finish(body)
        self.runs_long = self.choices.chance(0.3)  # a short loop stays on one thread
