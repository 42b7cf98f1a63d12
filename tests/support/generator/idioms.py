"""Loops that a pass looks for by their shape, with near misses, and mixed with ordinary statements."""

import numpy as np

from support.generator.cases import indented, is_float
from support.generator.expressions import Expr, Index
from support.generator.inputs import NEAR_64_BITS, SMALL
from support.generator.programs import Program

_COMPARISONS = ("<", ">", "<=", ">=")
_RESTARTS = (
    *("{s} = {s} + {x} if {c} else {y}", "{s} = {x} if {c} else {s}", "{s} = {y} if {c} else {s} + {x}"),
    *("{s} = ({s} if {c} else {y}) + {x}", "{s} = max({s} + {x}, {y})", "{s} = {s} - {x} if {c} else {y}"),
)
_WINDOWS = (
    "i : i + m",
    "i - m : i + 1",
    "max(i - m, 0) : i + 1",
    "i - 2 : i + 3",
    "i : i + m + 1 : 2",
    "i + m : i : -1",
)
_ALONG_A_ROW = ("{s} += {x}", "{s} = {s} + {s} + {x}", "{s} = max({s}, {x})", "{s} = {x} - {s}")


class IdiomLoops(Program):
    themes = (("short", 5), ("narrow", 1), ("mixed", 1))

    def _shapes(self):
        weights = {shape: weight / 6 for shape, weight in super()._shapes().items()}
        idioms = (self._restart, self._rivals, self._best_index, self._histogram, self._carried_store, self._cell)
        weights |= dict.fromkeys(idioms, 2) | {self._swap: 1}
        if len(self.indices) == 1:
            weights |= dict.fromkeys((self._sliding_sum, self._row, self._cell_in_a_nest, self._bisection), 3)
            weights |= {self._matrix_product: 2, self._window: 3}
        return weights

    def _own(self, dtype, *subscripts):
        return self.at(self.new_array(dtype, rank=len(subscripts)), *subscripts)

    def _inner(self, bound="m"):
        """The head of a loop, whose index stays in scope until `_leave`."""
        self.indices.append(Index(name := self.name("k"), bound))
        self.deepest = max(self.deepest, len(self.indices))
        forms = {"range({})": 8, "range(1, {})": 1, "range({} - 1, -1, -1)": 1, "range(0, {}, 2)": 0.5}
        form = self.choices.weighted(forms | {"range(max({}, 0), min({}, {}))": 1})
        ends = [self.new_scalar(self.choices.pick(SMALL, NEAR_64_BITS)) for _ in range(form.count("{}") - 1)]
        return f"for {name} in {form.format(*ends, bound)}:", self.indices[-1]

    def _leave(self, head, body):
        if self.choices.chance(0.15):
            body = [f"if {self.condition(0)}:", *indented(body)]
        if self.choices.chance(0.15):
            more = self.choices.pick(self._store, self._exit)(0)
            body = body + more if self.choices.chance(0.5) else more + body
        self.indices.pop()
        return [head, *indented(body)]

    def _restart(self, depth):
        value = self.value(1)
        state, condition = self._carried(value.type), self.condition(0)
        line = self.choices.pick(*_RESTARTS).format(s=state, x=value, y=self.operand_like(value, 1), c=condition)
        return [line, self._using(state)][:: self.choices.pick(1, 1, -1)]

    def _rivals(self, depth):
        value = self.value(1)
        lines = []
        for keyword in ("if", "elif"):
            best = self._carried(value.type)
            lines += [f"{keyword} {value} {self.choices.pick(*_COMPARISONS)} {best}:", f"    {best} = {value}"]
            if self.choices.chance(0.4):
                lines.append(f"    {self._carried(int, '-1')} = {self.indices[-1].name}")
        return lines

    def _best_index(self, depth):
        index, array = self.indices[-1], self.some_array(1)
        best = self._carried(int, self.choices.pick("0", "0", "m", "-1"))
        test = f"{self.at(array, index)} {self.choices.pick(*_COMPARISONS)} {self.at(array, (best.text, index.bound))}"
        return [f"if {test}:", f"    {best} = {index.name}"]

    def _histogram(self, depth):
        indices = self.at(self.new_array(self.choices.pick(np.int64, np.uint8), "indices"), self.indices[-1])
        counts = self._own(self.dtype(), (indices.text, "n"))
        return [f"{counts} += {self.operand_like(counts, 1)}"]

    def _carried_store(self, depth):
        (i, bound), array = self.indices[-1], self.new_array(self.dtype())
        lags = [self.choices.pick(3, 3, 2, 1, 0, 5) for _ in range(self.choices.pick(1, 2))]
        earlier = " - ".join(self.at(array, (f"{i} + {lag}", f"{bound} + {lag}")).text for lag in lags)
        return [f"{self.at(array, (f'{i} + 4', f'{bound} + 4'))} = {earlier} + {self.value_of(array.dtype, 1)}"]

    def _cell(self, depth):
        """A total that is kept in memory."""
        array = self.some_array(1, for_store=True)
        cell = self.at(array, self.choices.pick(("0", "1"), ("m", "m + 1"), ("-1", "1"), self.indices[0]))
        form = self.choices.pick("{0} += {1}", "{0} += {1}", "{0} = max({0}, {1})", "{0} = {1}")
        return [form.format(cell, self.value_of(array.dtype, 1))]

    def _cell_in_a_nest(self, depth):
        array = self.new_array(self.dtype())
        cell = self.at(array, self.indices[0])
        array.is_written = self.choices.chance(0.8)  # else other statements may read it
        first = [f"{cell} = 0"] if self.choices.chance(0.3) else []
        head, _ = self._inner()
        return first + self._leave(head, [f"{cell} {self.choices.pick('+=', '-=')} {self.value_of(array.dtype, 1)}"])

    def _swap(self, depth):
        (i, bound), array = self.indices[-1], self.new_array(self.dtype())
        other = self.choices.pick(
            (f"{bound} - 1 - {i}", bound), (f"{i} + 1", f"{bound} + 1"), (f"{i} + m", "n + m + 3")
        )
        first, second = self.at(array, (i, bound)), self.at(array, other)
        line = f"{first}, {second} = {second}, {first}"
        return [f"if {first} > {second}:", f"    {line}"] if self.choices.chance(0.5) else [line]

    def _sliding_sum(self, depth):
        dtype = self.choices.pick(np.int16, np.int16, self.dtype())
        cast = "{}" if is_float(dtype) else self.choices.pick("int({})", "np.int32({})", "np.int64({})")
        total = Expr(self.name("t"), dtype if is_float(dtype) else np.int64)
        head, (k, _) = self._inner()
        sample = self._own(dtype, (self.choices.pick(f"i + {k}", f"i + m - 1 - {k}", f"i - {k}"), "n + m - 1"))
        tap = self._own(dtype, (self.choices.pick(k, k, f"m - 1 - {k}"), "m"))
        loop = self._leave(head, [f"{total} += {cast.format(sample)} * {cast.format(tap)}"])
        start = self.constant(dtype) if is_float(dtype) else cast.format(self.choices.pick(0, 16384))
        return [f"{total} = {start}", *loop, self._output(total)]

    def _window(self, depth):
        """A slice that slides, and is clamped or counts from the end near the borders."""
        self.deepest, self.needs_runtime = 2, True
        dtype = self.dtype()
        window = self._own(dtype, (self.choices.pick(*_WINDOWS), self.choices.pick("n", "n + m")))
        if self.choices.chance(0.5):
            self.may_reorder |= is_float(dtype)
            use, type = self.choices.pick(("{}.sum()", np.float64), ("{}.max()", dtype), ("{}.argmin()", np.int64))
            return [self._output(Expr(use.format(window), type))]
        total, item = Expr(self.name("t"), dtype), self.name("t")
        step = self.choices.pick(*_ALONG_A_ROW).format(s=total, x=item)
        return [f"{total} = {self.constant(dtype)}", f"for {item} in {window}:", f"    {step}", self._output(total)]

    def _row(self, depth):
        state = Expr(self.name("t"), self.dtype())
        head, (k, _) = self._inner()
        column = self.choices.weighted({(k, "m"): 6, (f"{k} + 1", "m + 1"): 1, (f"m - 1 - {k}", "m"): 1})
        body = [self.choices.pick(*_ALONG_A_ROW).format(s=state, x=self._own(state.type, self.indices[0], column))]
        if self.choices.chance(0.4):
            body.append(self._output(state))
        return [f"{state} = {self.constant(state.type)}", *self._leave(head, body), self._output(state)]

    def _bisection(self, depth):
        self.deepest = 2
        low, high, middle = (self.name("t") for _ in range(3))
        key, element = self.value(0), self._own(self.dtype(), (middle, self.choices.pick("m", "m", "m - 1")))
        step = [f"{middle} = ({low} + {high}) {self.choices.pick('// 2', '>> 1')}"]
        step += [f"if {element} {self.choices.pick(*_COMPARISONS)} {key}:", f"    {low} = {middle} + 1"]
        loop = [f"while {low} < {high}:", *indented([*step, "else:", f"    {high} = {middle}"])]
        return [f"{low}, {high} = 0, m", *loop, self._output(Expr(low, int))]

    def _matrix_product(self, depth):
        dtype, i = self.dtype(), self.indices[0]
        outer, first = self._inner(self.choices.pick("m", "n"))
        inner, second = self._inner(self.choices.pick("m", "n"))
        j, k = (first, second)[:: self.choices.pick(1, -1)]
        result, product = self._own(dtype, i, j), f"{self._own(dtype, i, k)} * {self._own(dtype, k, j)}"
        if k is first or self.choices.chance(0.3):
            return self._leave(outer, self._leave(inner, [f"{result} += {product}"]))
        total = self.name("t")
        loop = self._leave(inner, [f"{total} += {product}"])
        return self._leave(outer, [f"{total} = {self.constant(dtype)}", *loop, f"{result} = {total}"])
