"""Kernels aimed at the removal of checks and at dependence tests: index arithmetic, near the ends of its types too."""

import numpy as np

from support.generator.cases import Case, indented, weights
from support.generator.inputs import NEAR_32_BITS, NEAR_64_BITS, SMALL

_CONSTANTS = {8: ("1", "2"), 3: ("0", "3", "-1", "4", "8"), 1: ("-2", "7", "255", "256", "-5", "2147483647", "2**62")}
_OPERATIONS = {
    10: ("({} + {})", "({} - {})"),
    3: ("({} * {c})", "min({}, {})", "max({}, {})"),
    1.5: ("({} // {c})", "({} % {c})", "({} >> 1)", "({} & {})", "(-{})", "abs({})", "({} * {})"),
    0.7: ("({} // {})", "({} % {})", "({} | {})", "({} ^ {})", "(~{})", "({} << 3)", "({} >> 31)", "({} & -4)"),
    0.4: ("int(np.int32(np.int64({})))", "int(np.uint8(np.int64({})))", "int(np.int64({}) + np.int64({}))"),
}
# Each makes at most `n` trips, wherever `p` lies.
_RANGES = {
    8: ("range(n)",),
    3: ("range({p}, {p} + n)", "range({p} - n, {p})", "range(len({a}))", "range(-n, 0)", "range(n - 1, -1, -1)"),
    1: ("range({p}, {p} - n, -1)", "range({p}, {p} + n, 3)", "range({p}, {p} - n, -2)", "range(-m, n - m)"),
    0.7: ("range(0, n * {p}, {p})", "range(max({p}, -n), min({p} + m, n))", "range(len({a}) - 1, -n, -2)"),
}
_INNER_RANGES = ("range(m)", "range({i}, {i} + m)", "range({i} - m, {i})", "range({i}, {i} - m, -1)", "range(-2, 3)")
# Some are one off, and must not lose their check.
_GUARDS = {
    4: ("0 <= {j} < len({a})", "-len({a}) <= {j} < len({a})"),
    1: ("0 <= {j} <= len({a})", "{j} < len({a})", "{j} >= 0", "-1 <= {j} - 1 < len({a})", "abs({j}) <= len({a})"),
}
_WRAPPED = ("{j} % len({a})", "min(max({j}, 0), len({a}) - 1)", "min(max({j}, -1), len({a}))", "{j} & 3", "{j}")
_UPDATES = {
    4: ("{s} += {c}", "{s} += {x}", "{s} -= {c}"),
    1: ("{s} = {x}", "{s} = min({s} + {c}, {x})", "{s} = max({s} - {c}, {x})", "{s} = ({s} + {c}) % n", "{s} >>= 1"),
}
_VIEWS = ("{}[::-1]", "{}[1:]", "{}[::2]", "{}[m:]", "{}[:-1]", "{}.T")


class Integers(Case):
    """Expressions and conditions on Python ints."""

    def __init__(self, choices):
        super().__init__(choices)
        self.variables = []

    def parameter(self):
        if self.scalars and self.choices.chance(0.6):
            return self.choices.pick(*self.scalars)
        return self.new_scalar(self.choices.weighted({SMALL: 3, NEAR_32_BITS: 2, NEAR_64_BITS: 2}))

    def constant(self):
        return self.choices.weighted(weights(_CONSTANTS))

    def leaf(self):
        kind = self.choices.weighted({"variable": 10, "constant": 2, "parameter": 2, "n": 1, "m": 1})
        if kind == "variable" and self.variables:
            return self.choices.pick(*self.variables[::-1])
        if kind == "parameter":
            return self.parameter()
        return kind if kind in ("n", "m") else self.constant()

    def value(self, depth=2):
        with self.choices.span():
            if depth == 0 or not self.choices.chance(0.6):
                return self.leaf()
            if self.choices.chance(0.06):
                return f"({self.value(depth - 1)} if {self.condition()} else {self.value(depth - 1)})"
            template = self.choices.weighted(weights(_OPERATIONS))
            operands = [self.value(depth - 1) for _ in range(template.count("{}"))]
            return template.format(*operands, c=self.choices.pick(2, 3, 4, -1, -3, 256, 1000))

    def condition(self):
        with self.choices.span():
            test = f"{self.value(1)} {self.choices.pick('<', '<=', '>', '>=', '==', '!=')} {self.value(1)}"
            return f"{test} {self.choices.pick('and', 'or')} {self.condition()}" if self.choices.chance(0.15) else test


class IndexLoops(Integers):
    theme = "indices"

    def __init__(self, choices):
        super().__init__(choices)
        self._dtype = choices.pick(np.int64, np.int32, np.int16, np.uint8)
        self._counters = [self.name("s") for _ in range(choices.pick(0, 1, 1, 2))]
        starts = [f"{counter} = {self.value(1)}" for counter in self._counters]
        self.variables += self._counters
        loop = self._loop("i", choices.weighted(weights(_RANGES)), 2)
        self.finish(["total = 0", *starts, *loop, f"return {', '.join(['total', *self._counters])}"])

    def _array(self):
        if not self.arrays or self.choices.chance(0.3):
            self.new_array(self._dtype).lengths[0].append(self.choices.pick("n + 1", "n", "n + m + 4", "2 * n + 3"))
            return self.arrays[-1].name
        return self.choices.pick(*self.arrays).name

    def _loop(self, name, form, depth):
        header = form.format(p="{p}" in form and self.parameter(), a="{a}" in form and self._array(), i="i")
        # How far it has come is what can index an array, wherever it started.
        first = header.removeprefix("range(").partition(",")[0]
        self.variables += [name, f"({name} - ({first}))" if "{p}" in form and "max" not in form else name]
        lines = [f"for {name} in {header}:", *indented(self._block(depth))]
        del self.variables[-2:]
        return lines

    def _block(self, depth):
        lines = self._statement(depth)
        while self.choices.chance(0.35):
            lines += self._statement(depth)
        return lines

    def _statement(self, depth):
        shapes = {self._access: 10, self._update: 6, self._observation: 3, self._exit: 1}
        if depth:
            shapes |= {self._branch: 5, self._inner_loop: 2 * (self.deepest == 1), self._search: 1}
        with self.choices.span():
            return self.choices.weighted(shapes)(depth)

    def _access(self, depth):
        array, index = self._array(), self.value()
        is_guarded = self.choices.chance(0.4)
        element = f"{array}[{index if is_guarded else self.choices.pick(*_WRAPPED).format(j=index, a=array)}]"
        forms = [f"total += int({element})", f"{element} += 1", f"{element} = {self.leaf()} & 127"]
        forms += [f"{counter} += int({element}) & 3" for counter in self._counters[:1]]
        line = self.choices.pick(*forms)
        guard = self.choices.weighted(weights(_GUARDS)).format(j=index, a=array)
        return [f"if {guard}:", f"    {line}"] if is_guarded else [line]

    def _update(self, depth):
        if not self._counters:
            return self._observation(depth)
        form = self.choices.weighted(weights(_UPDATES))
        counter = self.choices.pick(*self._counters)
        # A counter that fed a product of itself would soon take Python for ever.
        variables, self.variables = self.variables, [each for each in self.variables if each not in self._counters]
        line = form.format(s=counter, c=self.constant(), x=self.value(1))
        self.variables = variables
        return [line]

    def _observation(self, depth):
        return [f"total ^= {self.value(3)}" if self.choices.chance(0.6) else f"total += {self.condition()}"]

    def _exit(self, depth):
        return [f"if {self.condition()}:", f"    {self.choices.pick('break', 'continue')}"]

    def _branch(self, depth):
        lines = [f"if {self.condition()}:", *indented(self._block(depth - 1))]
        return [*lines, "else:", *indented(self._block(depth - 1))] if self.choices.chance(0.4) else lines

    def _inner_loop(self, depth):
        self.deepest += 1
        return self._loop(self.name("k"), self.choices.pick(*_INNER_RANGES), depth - 1)

    def _search(self, depth):
        """A cursor that walks an array, as in insertion sort or a merge."""
        self.deepest = max(self.deepest, 2)
        array, cursor = self._array(), self.name("j")
        test, step = self.choices.pick(("> 0", "- 1"), (">= 0", "- 1"), (f"< len({array})", "+ 1"))
        ahead = f"{array}[{cursor}{self.choices.pick('', ' - 1', ' + 1')}]"
        loop = [f"while {cursor} {test} and {ahead} > 2:", f"    {cursor} = {cursor} {step}"]
        return [f"{cursor} = {self.value(1)}", *loop, f"total ^= {cursor}"]


class Stencils(Case):
    """Perfect nests whose affine subscripts meet in a few arrays, and in views of them."""

    theme = "stencil"
    overlap_share = 0.3
    odd_layout_share = 0.25

    def __init__(self, choices):
        super().__init__(choices)
        self._dtype = choices.pick(np.int32, np.float64, np.int16, np.float32, np.uint8)
        self.deepest = choices.pick(1, 2)
        self._indices = ["i", "j"][: self.deepest]
        self._ranks, self._views = {}, []
        body = [self._store()]
        while choices.chance(0.3):
            body.append(self._store())
        if choices.chance(0.15):
            body[-1:] = [f"if {self._element()} > 1:", *indented(body[-1:])]
        loops = [f"for {index} in {self._range(bound)}:" for index, bound in zip(self._indices, "nm", strict=False)]
        for loop in loops if choices.chance(0.5) else loops[::-1]:
            body = [loop, *indented(body)]
        self.finish([*self._views, *body])

    def _range(self, bound):
        forms = {"range(2, {0} + 2)": 10, "range({0})": 3, "range({0} + 1, 1, -1)": 2, "range(2, {0}, 2)": 1}
        return self.choices.weighted(forms).format(bound)

    def _array(self):
        if self._ranks and self.choices.chance(0.7):
            name = self.choices.pick(*self._ranks)
            if not self.choices.chance(0.15):
                return name
            view = self.name("view")
            self._views.append(f"{view} = {self.choices.pick(*_VIEWS).format(name)}")
            self._ranks[view] = self._ranks[name]
            return view
        array = self.new_array(self._dtype, rank=self.choices.pick(self.deepest, self.deepest, 1, 2))
        for lengths in array.lengths:
            lengths.append("2 * n + m + 20" if len(array.lengths) == 1 else "max(n, m) + 6")
        self._ranks[array.name] = len(array.lengths)
        return array.name

    def _subscript(self, index):
        forms = {"{i}": 14, "{i} - {c}": 5, "{i} + {c}": 5, "{c}": 1, "-{i}": 1, "{i} + {p}": 1.5, "{p}": 0.7}
        forms |= {"{i} + {j}": 1, "{i} - {j}": 0.5, "2 * {i}": 1, "{p} * {i}": 0.5, "n - {i}": 1, "{i} - 9": 0.5}
        form = self.choices.weighted(forms)
        parameter = "{p}" in form and self.new_scalar(SMALL)
        return form.format(i=index, j=self._indices[-1], c=self.choices.pick(1, 2, 1, 2, 4, 7, 15), p=parameter)

    def _element(self):
        with self.choices.span():
            name, indices = self._array(), self.choices.pick(self._indices, self._indices, self._indices[::-1]) * 2
            return f"{name}[{', '.join(map(self._subscript, indices[: self._ranks[name]]))}]"

    def _store(self):
        with self.choices.span():
            form = self.choices.pick("{} = {} + 1", "{} = {} - {}", "{} += {}", "{} = {}", "{} = {} + {} * 3")
            return form.format(*(self._element() for _ in range(form.count("{}"))))
