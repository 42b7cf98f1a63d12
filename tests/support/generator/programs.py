"""Kernels, put together from the shapes of loop that the vectorizer knows, and a few that it must refuse."""

import dataclasses
import re
from contextlib import contextmanager

import numpy as np

from support.generator.cases import COMPLEXES, INTEGERS, indented, is_float, spelled
from support.generator.expressions import Expr, Expressions, Index, typed

_RESULTS = "<results>"
_OUTER_RANGES = {
    "range(n)": 25,
    "range(1, n)": 2,
    "range(m, n)": 1,
    "range(n - 1, -1, -1)": 2,
    "range(0, n, 2)": 1,
    "range(n - 1, 0, -3)": 0.5,
    "range(0, n, m + 1)": 0.3,
    "while": 1,
}
# Each with the bound below which its variable stays.
_INNER_RANGES = {
    ("range(m)", "m"): 12,
    ("range(n)", "n"): 2,
    ("range(3)", "3"): 2,
    ("range({i})", "n"): 2,
    ("range({i} + 1, n)", "n"): 2,
    ("range(m - 1, -1, -1)", "m"): 1,
    ("range(min({i}, m))", "m"): 1,
    ("range({count})", "m"): 3,
}
_COMPLEX_VALUES = (
    *("{0} + {1}", "{0} - {1}.conjugate()", "{0} * {1}", "-{0} + {x}", "{0} * {x} - {1}", "{0} * 1j + {1}"),
    *("{0} if {0}.real > {1}.imag else {1}", "{0} + {1} if {0} != {1} else -{0}"),
)


def _plain_length(lengths):
    """`(bound, c)`, if the longest that an axis must be is `n + c` or `m + c`."""
    matches = [re.fullmatch(r"([nm])(?: \+ (\d+))?", length) for length in lengths]
    if not all(matches) or len({match[1] for match in matches}) != 1:
        return None
    return matches[0][1], max(int(match[2] or 0) for match in matches)


class Program(Expressions):
    """Each shape gives the lines of a loop's body, and declares what it carries from one trip to the next."""

    state_share = 0.08
    reducing = (("+", 8), ("-", 2), ("*", 1))

    def __init__(self, choices, is_portable=False):
        super().__init__(choices, is_portable)
        self._declared = []  # ahead of the loop being written: (variable, its first value)
        self._results = self._declared
        self._totals = []  # results that any statement may update again
        self._has_state = choices.chance(self.state_share) and not is_portable  # a dataclass holds the results
        self.fastmath = self.may_reorder = choices.chance(0.08) and not is_portable

        loop = self._outer_loop()
        if choices.chance(0.06):
            loop += self._outer_loop()
        allocations, returned = self._allocations()
        starts = self._state() if self._has_state else [f"{variable} = {start}" for variable, start in self._results]
        body = [*self._bounds_from_shapes(), *allocations, *starts, *loop, f"return {_RESULTS}"]
        results = ", ".join([*(variable.text for variable, _ in self._results), *returned]) or "None"
        self.finish([line.replace(_RESULTS, results) for line in body])

    def _state(self):
        """Takes a dataclass with a field for each result. Gives the lines for those that start from an argument."""
        fields, lines = [], []
        for variable, start in self._results:
            if re.search(r"\b(n|m|p\d+)\b", f"{start}"):
                lines.append(f"{variable} = {start}")
                start = f"{spelled(variable.type)}(0)"
            value = eval(f"{start}", {"np": np} | self.formats)
            fields.append((variable.text.removeprefix("state."), object, dataclasses.field(default=value)))
        if fields:
            self.features["state"] += 1
            self.needs_runtime = True
            self.scalars["state"] = dataclasses.make_dataclass("State", fields, slots=self.choices.chance(0.3))
            self.preamble.append(f"# state = {self.scalars['state']()}")
        return lines

    def _allocations(self):
        """Has the kernel make and return some of the arrays that it writes."""
        written = [array for array in self.arrays if array.is_written and all(map(_plain_length, array.lengths))]
        made = [array for array in written if self.choices.chance(0.2)]
        self.arrays = [array for array in self.arrays if array not in made]
        shapes = [", ".join("{} + {}".format(*_plain_length(axis)) for axis in array.lengths) for array in made]
        lines = [f"{a.name} = {self._zeros(f'({shape},)', a.dtype)}" for a, shape in zip(made, shapes, strict=True)]
        return lines, [array.name for array in made]

    def _zeros(self, shape, dtype):
        return f"{dtype}.zeros({shape})" if dtype in self.formats else f"np.zeros({shape}, {spelled(dtype)})"

    def _bounds_from_shapes(self):
        """Lets checks be proved away, unless the bound is one too large."""
        lines = {}
        for array in self.arrays:
            for axis, lengths in enumerate(array.lengths):
                bound, slack = _plain_length(lengths) or (None, 0)
                if bound and bound not in lines and self.choices.chance(0.4):
                    lines[bound] = f"{bound} = {array.name}.shape[{axis}] - {slack - self.choices.chance(0.05)}"
        return lines.values()

    def _total(self, type):
        """A variable to reduce into. It may outlive the inner loops, and other statements may update it too."""
        known = [variable for variable in self._totals if variable.type is type]
        if known and self.choices.chance(0.4):
            return self.choices.pick(*known)
        if self._declared is not self._results and not self.choices.chance(0.35):
            return self._carried(type)
        self._totals.append(self._carried(type, declared=self._results))
        return self._totals[-1]

    def _carried(self, type, start=None, declared=None):
        if start is None:
            start = self.constant(type)
            if self.choices.chance(0.25):
                start = self.cast(self.scalar(), type)
        declared = self._declared if declared is None else declared
        variable = Expr(self.name("state.s" if self._has_state and declared is self._results else "s"), type)
        declared.append((variable, start))
        return variable

    @contextmanager
    def _scope(self):
        outer = list(self.locals)
        yield
        self.locals = outer

    def _outer_loop(self):
        self.indices = [Index("i", "n")]
        form = self.choices.weighted(_OUTER_RANGES)
        body = self._nest() if self.theme == "nest" else self._block(2, may_continue=form != "while")
        if form == "while":
            return ["i = 0", "while i < n:", *indented([*body, "i += 1"])]
        return [f"for i in {form}:", *indented(body)]

    def _nest(self):
        self.features["inner_loop"] += 1
        with self._scope():
            return self._inner_loop(1, is_deep=self.choices.chance(0.4))

    def _block(self, depth, may_continue=False):
        with self._scope():
            lines = []
            if may_continue and self.choices.chance(0.05):
                lines += [f"if {self.condition()}:", "    continue"]
            lines += self._statement(depth)
            for _ in range(3):
                with self.choices.span():
                    if not self.choices.chance(0.15 if self.theme == "short" else 0.2 + 0.12 * depth):
                        break
                    lines += self._statement(depth)
            return lines

    def _shapes(self):
        """Those of a plain statement, with their weights."""
        weights = {self._store: 9, self._reduction: 7, self._extreme: 4, self._selection: 4, self._local: 3}
        weights |= {self._recurrence: 2, self._induction: 1.5, self._exit: 2.5, self._scan: 1, self._compaction: 1.2}
        weights |= {self._interleaved: 1, self._feedback: 0.5, self._lagging_index: 0.5}
        return weights if self.is_portable else weights | {self._complex: 1.5}

    def _statement(self, depth):
        nests = depth > 0 and len(self.indices) < 3
        weights = self._shapes()
        if self.theme in ("tangled", "nest"):
            weights[self._store] *= 3
        if depth:
            weights[self._branch] = 6
        if nests:
            weights |= {self._inner_loop: 5 / len(self.indices) ** 2, self._inner_while: 1.5 / len(self.indices) ** 2}
        with self.choices.span():
            shape = self.choices.weighted(weights)
            self.features[shape.__name__.strip("_")] += 1
            return shape(depth)

    def _assign(self, target, value):
        """An integer goes into an array as it is, to wrap or raise there; a float out of range is left open."""
        if not is_float(target.type) and (is_float(value.type) or not self.choices.chance(0.25)):
            value = self.cast(value, target.type)
        return f"{target} = {value}"

    def _output(self, value, role="data"):
        """A store to a new array, at the innermost two indices."""
        dtype = {int: np.int64, float: np.float64}.get(value.type, value.type)
        array = self.new_array(dtype, role, rank=len(self.indices[-2:]))
        array.is_written = True
        return f"{self.at(array, *self.indices[-2:])} = {value}"

    def _using(self, variable):
        value = typed(self.choices.pick("{}", "({} + {})", "({} - {})"), variable, self.leaf()) or variable
        self.locals.append(variable)
        return self._output(value)

    def _store(self, depth):
        value, target = self.value(3), self.element(for_store=True)
        if self.choices.chance(0.25):
            return [f"{target} {self.choices.pick('+', '-', '*')}= {self.cast(value, target.type)}"]
        return [self._assign(target, value)]

    def _local(self, depth):
        value = self.value()
        variable = Expr(self.name("t"), value.type)
        lines = [f"{variable} = {value}"]
        self.locals.append(variable)
        if self.choices.chance(0.4):
            lines += [f"if {self.condition()}:", f"    {variable} = {self.value_of(value.type)}"]
        return lines + self._statement(depth)

    def _branch(self, depth):
        lines = [f"if {self.condition()}:", *indented(self._block(depth - 1))]
        if self.choices.chance(0.15):
            lines += [f"elif {self.condition()}:", *indented(self._block(depth - 1))]
        if self.choices.chance(0.4):
            lines += ["else:", *indented(self._block(depth - 1))]
        return lines

    def _reduction(self, depth):
        value = self.value()
        operators = dict(self.reducing) | ({} if is_float(value.type) else {"&": 1, "|": 1, "^": 1})
        operator = self.choices.weighted(operators)
        if len(self.indices) == 1 and self.choices.chance(0.3):
            self.exact_types = False
            total = self._carried(value.type, "1.0" if is_float(value.type) else "1")
        else:
            total = self._total(value.type)
        forms = {"{s} {op}= {x}": 8, "{s} = {x} {op} {s}": 1, "{s} = {s} {op} {x} {op} {x}": 1}
        return [self.choices.weighted(forms).format(s=total, op=operator, x=value)]

    def _extreme(self, depth):
        value = self.value()
        best = self._total(value.type)
        form = self.choices.weighted({"max({s}, {x})": 3, "min({s}, {x})": 3, "min({x}, {s})": 1, "if": 3, "arg": 5})
        if form not in ("if", "arg"):
            return [f"{best} = {form.format(s=best, x=value)}"]
        lines = [f"if {value} {self.choices.pick('>', '<', '>=', '<=')} {best}:", f"    {best} = {value}"]
        if form == "arg":
            home = self._results if best in self._totals else None
            lines += [f"    {self._carried(int, '-1', home)} = {index.name}" for index in self.indices[-2:]]
            if self.choices.chance(0.2):
                other = self.value(1)
                lines.append(f"    {self._carried(other.type)} = {other}")
        return lines

    def _selection(self, depth):
        form = self.choices.weighted({"count": 4, "any": 2, "last index": 2, "last value": 2, "first": 1, "final": 1})
        if form == "final":
            value = self.value()
            return [f"{self._carried(value.type)} = {value}"]
        condition, i = self.condition(), self.indices[-1].name
        if form == "count":
            update = f"{self._total(self.choices.pick(int, self.dtype()))} += 1"
        elif form == "any":
            update = f"{self._total(int)} = {self.choices.pick('5', '0')}"
        elif form == "last value":
            value = self.value()
            update = f"{self._total(value.type)} = {value}"
        else:
            found = self._carried(int, "-1")
            condition, update = f"{found} < 0 and {condition}" if form == "first" else condition, f"{found} = {i}"
        return [f"if {condition}:", f"    {update}"]

    def _recurrence(self, depth):
        value = self.value()
        previous = self._carried(value.type)
        if self.choices.chance(0.3):
            older = self._carried(value.type)
            return [self._using(older), f"{older} = {previous}", f"{previous} = {value}"]
        return [self._using(previous), f"{previous} = {value}"]

    def _lagging_index(self, depth):
        i, bound = self.indices[-1]
        previous = self._carried(int, self.choices.pick(f"{bound} - 1", "-1", "0"))
        return [self._using(self.at(self.some_array(1), (previous.text, bound))), f"{previous} = {i}"]

    def _feedback(self, depth):
        state = self._carried(self.dtype())
        self.locals.append(state)
        return [f"{state} = {self.cast(typed('({} * 3 + {})', state, self.value()) or state, state.type)}"]

    def _induction(self, depth):
        counter = self._carried(self.choices.pick(int, self.dtype()))
        step = self.cast(self.scalar(), counter.type) if self.choices.chance(0.2) else self.constant(counter.type)
        lines = [self._using(counter), f"{counter} {self.choices.pick('+', '-')}= {step}"]
        return lines[::-1] if self.choices.chance(0.5) else lines

    def _exit(self, depth):
        condition = self.condition() if self.choices.chance(0.3) else self.flag("rare")
        leave = self.choices.weighted({"break": 5, f"return {_RESULTS}": 2, "raise ValueError('found')": 1})
        noted = [f"{self._carried(int, '-1')} = {self.indices[-1].name}"] if self.choices.chance(0.7) else []
        return [f"if {condition}:", *indented([*noted, leave])]

    def _scan(self, depth):
        value = self.value()
        total = self._carried(value.type)
        update = self.choices.weighted({"{s} + {x}": 5, "max({s}, {x})": 1, "min({s}, {x})": 1})
        lines = [f"{total} = {update.format(s=total, x=value)}", self._using(total)]
        return lines[::-1] if self.choices.chance(0.3) else lines

    def _compaction(self, depth):
        condition, count = self.condition(), self._carried(int, "0")
        array = self.new_array(self.dtype())
        packed = self.at(array, (count.text, self.indices[-1].bound))
        array.is_written = not self.choices.chance(0.25)
        move = self._assign(packed, self.value()) if array.is_written else self._output(packed)
        return [f"if {condition}:", f"    {move}", f"    {count} += 1"]

    def _interleaved(self, depth):
        (i, bound), size = self.indices[-1], self.choices.pick(2, 3, 4)
        source, target = self.new_array(self.dtype()), self.new_array(self.dtype())
        target.is_written = True
        members = [member for member in range(size) if member == 0 or not self.choices.chance(0.15)]
        places = [(f"{size} * {i} + {member}", f"{size} * ({bound} - 1) + {member} + 1") for member in members]
        self.locals += [self.at(source, place) for place in places]
        pairs = zip(places, self.locals[::-1], strict=False)
        return [self._assign(self.at(target, at), typed("({} + {})", old, self.leaf()) or old) for at, old in pairs]

    def _complex(self, depth):
        dtype = self.choices.pick(*COMPLEXES)
        self.needs_runtime = True  # the interpreter is given no complex arguments
        first, second = (self.at(self.new_array(dtype, "private"), self.subscript(self.indices[-1])) for _ in range(2))
        template = self.choices.pick(*_COMPLEX_VALUES)
        self.may_reorder |= "*" in template
        value = Expr(template.format(first, second, x=self.value_of(np.float32, 0)), dtype)
        form = self.choices.pick("store", "sum", "part", "update")
        if form == "sum" and self._declared is self._results:
            return [f"{self._carried(dtype, f'{spelled(dtype)}(1j)')} += {value}"]
        if form == "part":
            return [self._output(Expr(f"({value}).{self.choices.pick('real', 'imag')}", np.float64))]
        return [f"{first} -= {value}" if form == "update" else self._output(value, "private")]

    @contextmanager
    def _nested(self, lines):
        """Puts the inner loop's variables ahead of `lines`, and a use of each behind them."""
        outer = self._declared
        declared = self._declared = []
        yield
        self._declared = outer
        lines[:0] = [f"{variable} = {start}" for variable, start in declared]
        for variable, _ in declared:
            if self.choices.chance(0.25) and (is_float(variable.type) or variable.type in INTEGERS):
                lines.append(f"{self._carried(variable.type)} += {variable}")
            else:
                lines.append(self._using(variable))

    def _inner_loop(self, depth, is_deep=False):
        form, bound = self.choices.weighted(_INNER_RANGES)
        count = self.at(self.new_array(np.int64, "counts"), self.indices[-1]) if "count" in form else None
        name, lines = self.name("k"), []
        with self._nested(lines):
            lines.append(f"for {name} in {form.format(i=self.indices[0].name, count=count)}:")
            self.indices.append(Index(name, bound))
            self.deepest = max(self.deepest, len(self.indices))
            with self._scope():
                lines += indented(self._inner_loop(depth) if is_deep else self._block(depth - 1, may_continue=True))
            self.indices.pop()
        return lines

    def _inner_while(self, depth):
        value, lines = self.value(1), []
        with self._nested(lines):
            state, trips = self._carried(value.type, value), self._carried(int, "0")
            if is_float(value.type):
                test, update = f"abs({state}) < 50", f"{state} * {state} + {self.value_of(value.type, 0)}"
            else:
                halved_or_tripled = f"{state} >> 1 if {state} % 2 == 0 else 3 * {state} + 1"
                test, update = f"{state} > 1", self.choices.pick(f"{state} >> 1", halved_or_tripled)
            self.indices.append(Index(trips.text, "m"))
            body = [f"{state} = {update}", *(self._block(0) if self.choices.chance(0.4) else []), f"{trips} += 1"]
            self.indices.pop()
            lines += [f"while {trips} < m and {test}:", *indented(body)]
        return lines
