"""Loops over fixed-point numbers, in every rounding and overflow mode. A declared value's type is its format's name."""

import numpy as np

import lanewise as lw
from lanewise.fixed.rules import OVERFLOWS, ROUNDINGS
from support.generator.cases import weights
from support.generator.expressions import Expr
from support.generator.programs import Program

_EXACT = "exact"  # the type of an expression, which has no format to keep
_WIDTHS = {16: 10, 8: 4, 32: 4, 12: 2, 24: 1, 18: 1, 40: 1, 64: 3, 5: 1, 1: 0.2, 63: 0.3, 33: 0.3}
_WIDE = {40: 4, 32: 3, 64: 2, 48: 1, 20: 1, 36: 1, 80: 0.5, 128: 0.3}  # for accumulators, which no array holds
_OPERATIONS = {
    8: ("({} + {})", "({} * {})"),
    4: ("({} - {})",),
    1: ("(-{})", "abs({})", "({} / 4)", "({} * 3)", "({} * 0.75)", "({} + 1)"),
}
_ON_DECLARED = ("({} >> 1)", "({} << 2)", "({} >> 5)", "({} >> m)", "({} << (i & 7))")
_TO_NUMBERS = {"int({})": int, "{}.raw": int, "float({})": float, "round({})": int, "{}.leading_signs()": int}
_ISO = ("SatFract", "Fract", "SatAccum", "UFract", "SatUShortAccum", "ShortFract", "SatLongFract", "SatUFract")


class FixedLoops(Program):
    themes = (("short", 6), ("tangled", 1), ("nest", 3))
    state_share = 0.15

    def _outer_loop(self):
        self.features["fixed point"] += 1
        self.fastmath = self.may_reorder = False
        self._is_iso = self.choices.chance(0.06)
        self.palette = [self._new_format(_WIDTHS)]
        while len(self.palette) < 3 and self.choices.chance(0.4):
            self.palette.append(self._new_format(_WIDTHS))
        return super()._outer_loop()

    def _new_format(self, widths):
        choices, name = self.choices, self.name("F")
        width = choices.weighted(widths)
        whole = choices.weighted({1: 6, 2: 2, width // 4: 2, width // 2: 1, width: 1, 0: 0.5, -2: 0.3, width + 3: 0.3})
        if widths is _WIDE:  # mostly at the scale of a product
            whole = choices.pick(width - 2 * self.formats[self.palette[0]].frac_bits, whole)
        rounding = choices.pick("ties_even", "floor", "ties_up", *ROUNDINGS)
        overflow = choices.pick("saturate", "saturate", "saturate", "wrap", *OVERFLOWS)
        text = f"lw.{choices.weighted({'Q': 5, 'UQ': 1})}({whole}, {width - whole}, {rounding!r}, {overflow!r})"
        if self._is_iso:
            text = f"lw.iso.{choices.pick(*_ISO)}"
        self.formats[name] = eval(text, {"lw": lw})
        self.preamble.append(f"{name} = {text}")
        return name

    def _some_format(self):
        return self._new_format(_WIDE) if self.choices.chance(0.5) else self.dtype()

    def _shapes(self):
        weights = {self._store: 9, self._reduction: 8, self._extreme: 2, self._local: 2, self._feedback: 2}
        return weights | {self._recurrence: 1, self._exit: 1, self._scan: 1, self._conversion: 2, self._complex: 1}

    def scalar(self):
        format = self.dtype()
        return Expr(self.new_scalar(format), format)

    def constant(self, type):
        if type not in self.formats:
            return super().constant(type)
        format = self.formats[type]
        raw = self.choices.pick(0, 0, format.max.raw // 3, format.min.raw, format.max.raw)
        return Expr(f"{type}.from_raw({raw})", type)

    def leaf(self):
        fixed = [each for each in self.locals if each.type in self.formats]
        kind = self.choices.weighted({"element": 10, "local": 4, "scalar": 1, "constant": 1})
        if kind == "local" and fixed:
            return self.choices.pick(*fixed)
        if kind == "constant":
            return self.constant(self.dtype())
        return self.scalar() if kind == "scalar" else self.element()

    def value(self, depth=2):
        with self.choices.span():
            if depth == 0 or not self.choices.chance(0.65):
                return self.leaf()
            kind = self.choices.weighted({"operator": 12, "cast": 2, "shift": 1.5, "choice": 2, "quotient": 0.4})
            first = self.value(depth - 1)
            if kind == "operator" and not self._is_iso:
                template = self.choices.weighted(weights(_OPERATIONS))
            elif kind == "operator":
                template = self.choices.pick("({} + {})", "({} * {})", "({} - {})", "(-{})", "abs({})")
            else:
                return self._declared_value(kind, first, self.dtype())
            return Expr(
                template.format(first, *(self.value(depth - 1) for _ in range(template.count("{}") - 1))), _EXACT
            )

    def _declared_value(self, kind, first, format):
        if kind == "quotient":
            return Expr(f"lw.divide({first}, {self.leaf()}, {format})", format)
        first = self.cast(first, format)
        if kind == "choice":
            template = self.choices.pick("({0} if {2} else {1})", "min({0}, {1})", "max({0}, {1})")
            return Expr(
                template.format(first, self.value_of(format, 0), "{2}" in template and self.condition(0)), format
            )
        return Expr(self.choices.pick(*_ON_DECLARED).format(first), format) if kind == "shift" else first

    def operand(self, other, depth):
        return Expr(self.choices.pick("0", "0.25"), _EXACT) if self.choices.chance(0.4) else self.value(depth - 1)

    def cast(self, value, type):
        return value if value.type == type else Expr(f"{type}({value})", type)

    def flag(self, role):
        return self.at(self.new_array(np.bool_, role), self.indices[-1]).text

    def _carried(self, type, start=None, declared=None):
        return super()._carried(type, start or self.constant(type), declared)

    def _using(self, variable):
        self.locals.append(variable)
        return self._output(variable)

    def _output(self, value):
        if value.type in (int, float):
            return super()._output(value, "private")
        return super()._output(Expr(value.text, self.dtype()))

    def _store(self, depth):
        value, target = self.value(), self.element(for_store=True)
        return [f"{target} {self.choices.weighted({'=': 8, '+=': 2, '-=': 1, '*=': 1})} {value}"]

    def _local(self, depth):
        value = self.value_of(self.dtype())
        self.locals.append(variable := Expr(self.name("t"), value.type))
        return [f"{variable} = {value}", *self._statement(depth)]

    def _reduction(self, depth):
        value = self.value() if self.choices.chance(0.5) else f"{self.element()} * {self.element()}"
        return [f"{self._total(self._some_format())} {self.choices.weighted({'+=': 5, '-=': 1})} {value}"]

    def _extreme(self, depth):
        best = self._total(format := self.dtype())
        return [f"{best} = {self.choices.pick('min', 'max')}({best}, {self.value_of(format, 1)})"]

    def _feedback(self, depth):
        state = self._carried(format := self._some_format())
        return [f"{state} = {format}({state} * {self.leaf()} + {self.value(1)})", self._using(state)]

    def _recurrence(self, depth):
        value = self.value_of(self.dtype(), 1)
        previous = self._carried(value.type)
        return [self._using(previous), f"{previous} = {value}"]

    def _scan(self, depth):
        value, total = self.value(1), self._carried(self._some_format())
        return [f"{total} += {value}", self._using(total)]

    def _conversion(self, depth):
        if self.choices.chance(0.5):
            source = self.new_array(self.choices.pick(np.float32, np.float64, np.int16), "private")
            return [self._output(self.at(source, self.indices[-1]))]
        template = self.choices.pick(*_TO_NUMBERS)
        return [self._output(Expr(template.format(self.value_of(self.dtype(), 1)), _TO_NUMBERS[template]))]

    def _complex(self, depth):
        part = self.dtype()
        if self._is_iso or not self.formats[part].signed:
            return self._store(depth)
        self.preamble.append(f"{(format := self.name('C'))} = lw.Complex({part})")
        first, second = (f"{format}({self.element()}, {self.leaf()})" for _ in range(2))
        value = self.choices.pick("{} * {}", "{} * {}.conjugate()", "{} - {}", "({} >> 1) + {}").format(first, second)
        name = self.name("t")
        parts = [self._output(Expr(f"{name}.{each}", part)) for each in ("real", "imag")]
        return [f"{name} = {format}({value})", *parts]

    def _inner_while(self, depth):
        return self._inner_loop(depth)
