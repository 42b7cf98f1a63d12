"""Kernels of whole-array expressions, views and NumPy's functions. NumPy itself says which are valid, on samples."""

import warnings
from types import MappingProxyType
from typing import NamedTuple

import numpy as np

from support.generator.cases import DTYPE_WEIGHTS, Case, indented, is_float, weights

_SIZES = {"n": 7, "m": 5}
_ELEMENTWISE = {
    8: ("({} + {})", "({} - {})", "({} * {})"),
    2: ("({} > {})", "np.where({} > 0, {}, {})", "np.abs({})", "np.maximum({}, {})", "({} * 2)", "({} + 0.5)"),
    0.7: (
        *(
            "(-{})",
            "({} / {})",
            "({} // {})",
            "({} % {})",
            "({} & {})",
            "({} ^ {})",
            "(~{})",
            "({} >> 1)",
            "({} == {})",
        ),
        *("np.minimum({}, {})", "np.clip({}, 1, 50)", "np.sqrt({})", "np.floor({})", "np.sign({})", "({} ** 2)"),
        *("{}.astype(np.float32)", "{}.astype(np.float64)", "np.isnan({})", "np.logical_and({}, {})"),
    ),
}
_REARRANGING = {
    2: ("{}[::-1]", "{}.T", "{}.copy()", "{}[1:]", "{}[:-1]"),
    1: ("{}[::2]", "{}[m:]", "{}[-m:]", "{}[0]", "{}[:, -1]", "{}[:, None]", "{}.ravel()", "{}[:, ::-1]", "{}[m]"),
    0.5: (
        *("np.roll({}, m)", "np.flip({})", "np.concatenate(({}, {}))", "np.stack(({}, {}))", "np.diff({})"),
        *("{0}[{0} > 1]", "{}.reshape(-1, 1)", "np.repeat({}, 2)", "np.zeros_like({})", "{}.flatten()"),
        *("np.flatnonzero({})", "{0}[np.arange(len({0})) // 2]", "np.outer({}[:4], {}[:3])", "np.append({}, {})"),
        *("np.cumsum({})", "np.argsort({}, kind='stable')", "np.argmax({})", "np.argmin({}, axis=0)", "np.triu({})"),
        *("np.count_nonzero({})", "np.any({})", "np.all({} > 0, axis=-1)", "{}[n - 2 : 0 : -3]", "{}.size"),
    ),
}
# The order of their additions, or the sign of their zeros, is left open.
_REORDERING = {
    2: ("{}.sum()", "{}.max()"),
    1: ("{}.sum(axis=0)", "{}.sum(axis=-1)", "{}.min(axis=0)", "np.dot({}, {})", "({} @ {})", "np.sort({})"),
    0.4: ("np.unique({})", "np.convolve({}, {}[:3])", "np.ptp({})", "{}.max(axis=-1, keepdims=True)"),
}
_TARGETS = {4: ("{}[:]",), 1: ("{}[1:]", "{}[:-1]", "{}[::-1]", "{}.T[:]", "{0}[{0} > 1]", "{}[::2]", "{}[0]")}
_STORES = {
    4: ("{t} = {x}", "{t} += {x}"),
    1: ("{t} -= {x}", "{t} *= {x}", "np.add({x}, 1, out={t})", "{t} = {x}[::-1]", "{t} = {x}[1:]", "{t} = {x}[:-1]"),
}


class Sampled(NamedTuple):
    text: str
    sample: object

    def __format__(self, spec):
        return self.text


def _applied(template, *operands):
    """None unless NumPy gives a number or a small array, of a type that kernels have."""
    samples = {f"x{number}": operand.sample for number, operand in enumerate(operands)}
    try:
        with warnings.catch_warnings(action="ignore"):
            sample = eval(template.format(*samples), {"np": np} | _SIZES | samples)
    except (TypeError, ValueError, IndexError, AttributeError, ArithmeticError):
        return None
    is_usual = np.asarray(sample).dtype != np.float16 and np.ndim(sample) <= 2 and np.size(sample) < 45
    is_on_array = any(isinstance(operand.sample, np.ndarray) for operand in operands[:1])
    return Sampled(template.format(*operands), sample) if is_usual and is_on_array else None


class ArrayExpressions(Case):
    theme = "arrays"
    overlap_share = 0.2
    host_layouts = MappingProxyType({"unaligned": 0.6})  # NumPy leaves open a store to a view that overlaps itself

    def __init__(self, choices):
        super().__init__(choices)
        self.needs_runtime = True
        self.deepest = 2
        self._dtypes = [choices.weighted(DTYPE_WEIGHTS | {np.bool_: 1}) for _ in range(choices.pick(1, 1, 2))]
        self._shapes = choices.pick(["n"], ["n"], ["nm"], ["nm", "m"], ["nm", "n"])
        self._known = []  # the arrays that have a name
        body = []
        while choices.chance(0.7 if not body else 0.35):
            with choices.span():
                body += self._statement()
        if body and choices.chance(0.1):
            body = ["for _ in range(min(m, 2) + 1):", *indented(body)]
        self.finish([*body, f"return {self._value(2)}"])

    def _leaf(self):
        if self._known and self.choices.chance(0.65):
            return self.choices.pick(*self._known[::-1])
        shape, dtype = self.choices.pick(*self._shapes), self.choices.pick(*self._dtypes)
        array = self.new_array(dtype, rank=len(shape))
        for lengths, bound in zip(array.lengths, shape, strict=True):
            lengths.append(bound)
        self._known.append(Sampled(array.name, np.full([_SIZES[bound] for bound in shape], 2, dtype)))
        return self._known[-1]

    def _value(self, depth):
        with self.choices.span():
            if depth == 0 or not self.choices.chance(0.8):
                return self._leaf()
            table = self.choices.pick(_ELEMENTWISE, _ELEMENTWISE, _ELEMENTWISE, _REARRANGING, _REARRANGING, _REORDERING)
            template = self.choices.weighted(weights(table))
            operands = [self._value(depth - 1) for _ in range(max(template.count("{}"), 1))]
            value = _applied(template, *operands)
            if value and (table is _REORDERING or "imum" in template or "clip" in template):
                self.may_reorder |= np.asarray(value.sample).dtype.kind == "f"
            return value or operands[0]

    def _statement(self):
        value = self._value(2)
        if not self.choices.chance(0.6):
            name = self.name("t")
            if np.ndim(value.sample):
                self._known.append(Sampled(name, value.sample))
            return [f"{name} = {value}"]
        array = self._leaf()
        if is_float(np.asarray(value.sample).dtype.type) and not is_float(array.sample.dtype.type):
            value = Sampled(f"({value} > 0)", value.sample > 0)  # a float out of range may give any integer
        for _ in range(4):
            target = self.choices.weighted(weights(_TARGETS))
            form = self.choices.weighted(weights(_STORES))
            try:
                with warnings.catch_warnings(action="ignore"):
                    exec(
                        form.format(t=target.format("a"), x="x"),
                        {"np": np, "a": array.sample.copy(), "x": value.sample},
                    )
            except (TypeError, ValueError, IndexError, ArithmeticError):
                continue
            return [form.format(t=target.format(array), x=value)]
        return []
