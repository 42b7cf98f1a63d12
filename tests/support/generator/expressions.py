"""Typed expressions, and the parameters that they need.

NumPy itself says what type an expression has. Wherever paths meet, both have one type, so that the promotion rule for
joins, which is a stated difference from Python, never changes a value.
"""

import itertools
import math
from typing import NamedTuple

import numpy as np

import lanewise
from support.generator.cases import DTYPE_WEIGHTS, FLOATS, INTEGERS, Case, is_float, spelled, weights

_NAMESPACE = {"np": np, "math": math, "lw": lanewise}
APPROXIMATE = ("exp", "log", "sin", "tanh")


class Expr(NamedTuple):
    text: str
    type: type

    def __format__(self, spec):
        return self.text


class Index(NamedTuple):
    """A loop variable, which lies in range(bound)."""

    name: str
    bound: str


def typed(template, *operands):
    """The expression with NumPy's type for it. None if NumPy refuses it, or it is of a type that we don't generate."""
    samples = {f"x{number}": operand.type(1) for number, operand in enumerate(operands)}
    try:
        with np.errstate(all="ignore"):
            result = type(eval(template.format(*samples), _NAMESPACE | samples))
    except (TypeError, OverflowError):
        return None
    return Expr(template.format(*operands), result) if result in (int, float, *FLOATS, *INTEGERS) else None


# Templates, by how often each is drawn.
_ANY_NUMBER = {
    10: ("({} + {})",),
    7: ("({} - {})", "({} * {})"),
    2: ("abs({})",),
    1: ("({} / {})", "(-{})"),
    0.5: ("({} // {})", "({} % {})", "np.minimum({}, {})", "np.maximum({}, {})", "({} * ({} > 0))"),
}
_INTEGER_ONLY = {
    3: ("int({})",),
    1.5: ("({} & {})", "({} | {})", "({} ^ {})", "({} >> 1)", "({} << 2)"),
    0.7: ("({} // 4)", "({} % 8)", "({} // 3)", "({} % 10)", "({} // -7)", "({} & 255)"),
    0.5: ("(~{})", "({} >> 7)", "({} >> ({} & 7))", "({} << ({} & 3))", "float({})"),
}
_FLOAT_ONLY = {
    2: ("({} * 0.5)",),
    1: ("np.sqrt({})", "math.sqrt(abs({}))", "({} / 4)", "float({})"),
    0.3: ("np.floor({})", "np.rint({})", "int({})", "math.floor({})", "round({})", "math.sqrt({})", "({} % 1.0)"),
}
_ALIKE = {3: ("min({}, {})", "max({}, {})"), 1: ("min(max({}, {}), {})",), 0.5: ("lw.med3({}, {}, {})",)}
# Exact arithmetic on narrow integers, which should come back to narrow lanes.
_WIDENED = (
    *("(int({}) * int({}))", "abs(int({}) - int({}))", "((int({}) + int({}) + 1) >> 1)", "((int({}) * int({})) >> 16)"),
    *("min(int({}) + int({}), 255)", "max(int({}) - int({}), 0)", "max(min(int({}) + int({}), 32767), -32768)"),
    *("min((int({}) * int({}) + 16384) >> 15, 32767)", "(int({}) * int({}) + int({}) * int({}))"),
    *("((int({}) * 77 + int({}) * 150) // 255)", "min(max(int({}) * 3 - int({}), -128), 127)"),
)
# Each form of subscript: how often it is drawn, and the length that it needs.
_SUBSCRIPTS = {
    "{i}": (40, "{bound}"),
    "{i} + {c}": (6, "{bound} + {c}"),
    "{i} - {c}": (3, "max({bound}, {c})"),
    "{i} + m": (1, "{bound} + m"),
    "{bound} - 1 - {i}": (2, "{bound}"),
    "-1 - {i}": (1, "{bound}"),
    "{c} * {i}": (2, "{c} * ({bound} - 1) + 1"),
    "2 * {i} + 1": (2, "2 * {bound}"),
    "{i} // 2": (0.5, "{bound}"),
    "({i} + {c}) % {bound}": (0.5, "{bound}"),
    "max({i} - {c}, 0)": (0.5, "{bound}"),
    "min({i} + {c}, {bound} - 1)": (0.5, "{bound}"),
    "{c}": (0.7, "{c} + 1"),
    "gather": (3, "n"),
}
_INDEX_TESTS = (
    "{i} > 0",
    "{i} == 0",
    "{i} < m",
    "{i} >= m",
    "{i} % 2 == 0",
    "{i} + 1 < {bound}",
    "2 < {i} < {bound} - 3",
)


# Functions of two values of one type.
_HELPERS = (
    "def {name}(x, y):\n    if x > y:\n        return x - y\n    return y",
    "def {name}(x, y, times=2):\n    for _ in range(times):\n        x, y = y, x + y\n    return x",
    "def {name}(*pair):\n    low, high = pair if pair[0] < pair[1] else pair[::-1]\n    return high - low",
    "def {name}(x, y):\n    return (x, y, x)[int(x > y) + int(y > 2)]",
    "def {name}(x, y):\n    if x == 77:\n        raise ValueError('77')\n    return y",
    "def {name}(x, y):\n    for each in (x, y):\n        if each > 1:\n            return each\n    return x + y",
    "{name} = lambda x, y: x * y + x",
)
_RECURSIVE = "def {name}(x, y, depth=3):\n    return x if depth == 0 or x > 9 else {name}(y, x + y, depth - 1)"


class Expressions(Case):
    # A theme makes likely together what would seldom meet by chance.
    themes = (("short", 12), ("mixed", 3), ("tangled", 2), ("nest", 2), ("narrow", 2))

    def __init__(self, choices, is_portable):
        super().__init__(choices, is_portable)
        self.theme = choices.weighted(dict(self.themes))
        dtypes = dict.fromkeys((np.int16, np.uint8, np.int8, np.uint16), 1) if self.theme == "narrow" else DTYPE_WEIGHTS
        self.palette = [choices.weighted(dtypes)]
        while len(self.palette) < 3 and choices.chance(0.4):
            self.palette.append(choices.weighted(DTYPE_WEIGHTS))
        self.indices = []  # of the loops around this place, outermost first
        self.locals = []

    def dtype(self):
        return self.choices.pick(*self.palette)

    def some_array(self, rank, for_store=False):
        """Reads and writes mostly keep to their own arrays, since a dependence tends to leave the loop scalar."""
        mixed = self.choices.chance(0.8 if self.theme == "tangled" else 0.08)
        usable = [a for a in self.arrays if a.role == "data" and len(a.lengths) == rank]
        usable = [a for a in usable if mixed or not (a.is_written or for_store)]
        reuse = usable and self.choices.chance(0.9 if mixed else 0.5)
        return self.choices.pick(*usable) if reuse else self.new_array(self.dtype(), rank=rank)

    def at(self, array, *subscripts):
        """`subscripts` are pairs of a text and the length that it needs."""
        for lengths, (_, length) in zip(array.lengths, subscripts, strict=True):
            lengths.append(length)
        separator = "][" if len(subscripts) > 1 and self.choices.chance(0.1) else ", "
        return Expr(f"{array.name}[{separator.join(text for text, _ in subscripts)}]", array.dtype)

    def element(self, for_store=False):
        if len(self.indices) > 1 and self.choices.chance(0.9 if for_store else 0.5):
            pair = self.choices.pick(*itertools.permutations(self.indices, 2))
            array, subscripts = self.some_array(2, for_store), [self.subscript(index) for index in pair]
        elif len(self.indices) > 1 and self.choices.chance(0.4):
            (i, i_bound), (k, k_bound) = self.indices[-2:]
            sliding, flat = (
                (f"{i} + {k}", f"{i_bound} + {k_bound} - 1"),
                (f"{k} * {i_bound} + {i}", f"{i_bound} * {k_bound}"),
            )
            array, subscripts = self.some_array(1, for_store), [self.choices.pick(sliding, flat)]
        else:
            array, subscripts = self.some_array(1, for_store), [self.subscript(self.choices.pick(*self.indices))]
        array.is_written |= for_store
        return self.at(array, *subscripts)

    def subscript(self, index):
        is_plain = self.theme in ("short", "nest") and not self.choices.chance(0.4)
        form = "{i}" if is_plain else self.choices.weighted({form: row[0] for form, row in _SUBSCRIPTS.items()})
        parts = {"i": index.name, "bound": index.bound}
        if "{c}" in form:
            parts["c"] = self.choices.pick(1, 2, 3, 4, 8, 17)
        length = _SUBSCRIPTS[form][1].format(**parts)
        if form == "gather":
            indices = self.new_array(self.choices.pick(np.int64, np.int32, np.uint8), "indices")
            return self.at(indices, index).text, length
        return form.format(**parts), length

    def scalar(self):
        type = self.dtype()
        if self.choices.chance(0.5):
            type = float if is_float(type) else int
        return Expr(self.new_scalar(type), type)

    def constant(self, type):
        numbers = ("1.0", "0.0", "-0.0", "0.1", "2.5", "-3.0") if is_float(type) else ("1", "0", "2", "3", "7", "100")
        text = self.choices.pick(*numbers)
        return Expr(text if type in (int, float) else f"{spelled(type)}({text})", type)

    def leaf(self):
        kind = self.choices.weighted({"element": 10, "local": 5 * bool(self.locals), "scalar": 1, "index": 1})
        if kind == "local" and self.locals:
            return self.choices.pick(*self.locals)
        if kind == "index":
            return Expr(self.choices.pick(*self.indices).name, int)
        return self.scalar() if kind == "scalar" else self.element()

    def value(self, depth=2):
        with self.choices.span():
            if depth == 0 or not self.choices.chance(0.6):
                return self.leaf()
            if self.choices.chance(0.7 if self.theme == "narrow" else 0.03):
                template = self.choices.pick(*_WIDENED)
                return Expr(template.format(*(self.leaf() for _ in range(template.count("{}")))), int)
            kind = self.choices.weighted({"operator": 14, "alike": 3, "choice": 1.5, "cast": 1.5, "call": 1.2})
            first = self.value(depth - 1)
            if kind == "call":
                return self._call(first, depth)
            if kind == "cast":
                return self.cast(first, self.dtype())
            if kind == "choice":
                return Expr(
                    f"({first} if {self.condition(depth - 1)} else {self.operand_like(first, depth)})", first.type
                )
            if kind == "alike":
                template = self.choices.weighted(weights(_ALIKE))
                rest = [self.operand_like(first, depth) for _ in range(template.count("{}") - 1)]
                return Expr(template.format(first, *rest), first.type)
            template = self.choices.weighted(
                weights(_ANY_NUMBER, _FLOAT_ONLY if is_float(first.type) else _INTEGER_ONLY)
            )
            rest = [self.operand(first, depth) for _ in range(template.count("{}") - 1)]
            return typed(template, first, *rest) or first

    def _call(self, first, depth):
        if is_float(first.type) and not (self.fastmath or self.is_portable) and self.choices.chance(0.5):
            self.features["approximate"] += 1
            self.needs_runtime = True  # for the lone calls that it is compared with
            return typed(f"{self.choices.pick('np', 'math')}.{self.choices.pick(*APPROXIMATE)}({{}})", first)
        self.features["helper"] += 1
        name = self.name("helper")
        is_recursive = self.choices.chance(0.1) and not self.is_portable
        self.needs_runtime |= is_recursive
        self.preamble.append((_RECURSIVE if is_recursive else self.choices.pick(*_HELPERS)).format(name=name))
        return Expr(f"{name}({first}, {self.operand_like(first, depth)})", first.type)

    def operand(self, other, depth):
        is_constant = self.choices.chance(0.25)
        return self.constant(float if is_float(other.type) else int) if is_constant else self.value(depth - 1)

    def operand_like(self, other, depth):
        return self.constant(other.type) if self.choices.chance(0.3) else self.value_of(other.type, depth - 1)

    def value_of(self, type, depth=2):
        return self.cast(self.value(depth), type)

    def cast(self, value, type):
        if value.type is type:
            return value
        if is_float(value.type) and not is_float(type):
            # A float out of range may give any NumPy integer. In this order, `max` and `min` put a NaN in range too.
            low, high = (f"{spelled(value.type)}({bound})" for bound in (0, 100))
            return Expr(f"{spelled(type)}(min({high}, max({low}, {value})))", type)
        if value.type is int and type in INTEGERS and not self.choices.chance(0.1):
            return Expr(f"{spelled(type)}({value} & 127)", type)  # else it mostly raises
        return Expr(f"{spelled(type)}({value})", type)

    def flag(self, role):
        array = self.new_array(self.choices.pick(np.bool_, np.uint8, self.dtype()), role)
        element = self.at(array, self.choices.pick(*self.indices[::-1]))
        return element.text if array.dtype is np.bool_ else f"{element} > 0"

    def condition(self, depth=1):
        with self.choices.span():
            kind = self.choices.weighted({"compare": 10, "flag": 6, "index": 2, "uniform": 1, "join": 2, "not": 1})
            if kind == "index":
                i, bound = self.choices.pick(*self.indices[::-1])
                return self.choices.pick(*_INDEX_TESTS).format(i=i, bound=bound)
            if kind == "flag":
                return self.flag("flags")
            if kind == "uniform":
                return f"{self.scalar()} > 0"
            if kind == "join" and depth:
                return f"({self.condition(0)} {self.choices.pick('and', 'or')} {self.condition(0)})"
            if kind == "not" and depth:
                return f"not ({self.condition(0)})"
            left = self.value(depth)
            return f"{left} {self.choices.pick('>', '<', '>=', '<=', '==', '!=')} {self.operand(left, depth + 1)}"
