"""The domain in which a meaning builds a formula, in SMT-LIB text.

An exact integer is a signed bit-vector that is wide enough for its range, so nothing overflows. Whatever is known
stays a Python int.
"""

import operator

from lanewise.ir import ops
from lanewise.numeric.bits import limits, signed_width, to_unsigned
from lanewise.semantics.python_domain import PYTHON

_ARITHMETIC = {
    ops.FADD: "fp.add RNE",
    ops.FSUB: "fp.sub RNE",
    ops.FMUL: "fp.mul RNE",
    ops.FDIV: "fp.div RNE",
    ops.FMA: "fp.fma RNE",
    ops.SQRT: "fp.sqrt RNE",
    ops.FLOOR: "fp.roundToIntegral RTN",
    ops.CEIL: "fp.roundToIntegral RTP",
    ops.FTRUNC: "fp.roundToIntegral RTZ",
    ops.ROUND: "fp.roundToIntegral RNA",
    ops.ROUNDEVEN: "fp.roundToIntegral RNE",
}


def bounds(number):
    return (number, number) if isinstance(number, int) else (number.low, number.high)


def width_of(*numbers):
    return max(signed_width(*bounds(number)) for number in numbers)


def text(number, width):
    """The number's low `width` bits."""
    if isinstance(number, int):
        return f"(_ bv{to_unsigned(number, width)} {width})"
    if width < number.width:
        return f"((_ extract {width - 1} 0) {number.name})"
    return f"((_ sign_extend {width - number.width}) {number.name})"


def is_true(number):
    return f"(= {text(number, 1)} #b1)"


def _operator(method, flipped=False):
    def apply(self, other):
        return method(self.script, *((other, self) if flipped else (self, other)))

    return apply


def _monotone(name, function):
    """An operator whose extremes lie at the ends of its operands' ranges."""

    def apply(script, a, b):
        ends = [function(x, y) for x in bounds(a) for y in bounds(b)]
        width = width_of(a, b, *ends)
        return script.define(f"({name} {text(a, width)} {text(b, width)})", width, min(ends), max(ends))

    return apply


def _bitwise(name):
    def apply(script, a, b):
        if isinstance(b, int) and b == 0:
            return 0 if name == "bvand" else a
        width = width_of(a, b)
        low, high = limits(width, signed=True)
        unsigned_highs = [top for bottom, top in (bounds(a), bounds(b)) if bottom >= 0]
        if name == "bvand" and unsigned_highs:
            low, high = 0, min(unsigned_highs)
        elif len(unsigned_highs) == 2:
            low = 0
        return script.define(f"({name} {text(a, width)} {text(b, width)})", width, low, high)

    return apply


def _relation(name):
    def apply(script, a, b):
        width = width_of(a, b)
        return script.define(f"(ite ({name} {text(a, width)} {text(b, width)}) #b01 #b00)", 2, 0, 1)

    return apply


_ADD, _SUB, _MUL = _monotone("bvadd", operator.add), _monotone("bvsub", operator.sub), _monotone("bvmul", operator.mul)
_LEFT, _RIGHT = _monotone("bvshl", operator.lshift), _monotone("bvashr", operator.rshift)
_EQUAL = _relation("=")


class Symbol:
    """An exact integer that the solver may choose."""

    def __init__(self, script, name, low, high):
        self.script, self.name, self.low, self.high = script, name, low, high
        self.width = signed_width(low, high)

    __add__ = __radd__ = _operator(_ADD)
    __mul__ = __rmul__ = _operator(_MUL)
    __sub__, __rsub__ = _operator(_SUB), _operator(_SUB, flipped=True)
    __lshift__, __rlshift__ = _operator(_LEFT), _operator(_LEFT, flipped=True)
    __rshift__, __rrshift__ = _operator(_RIGHT), _operator(_RIGHT, flipped=True)
    __and__ = __rand__ = _operator(_bitwise("bvand"))
    __or__ = __ror__ = _operator(_bitwise("bvor"))
    __xor__ = __rxor__ = _operator(_bitwise("bvxor"))
    __lt__, __le__ = _operator(_relation("bvslt")), _operator(_relation("bvsle"))
    __gt__, __ge__ = _operator(_relation("bvsgt")), _operator(_relation("bvsge"))

    def __neg__(self):
        return 0 - self

    def __bool__(self):
        raise TypeError("a meaning must not branch on a value")


class Script:
    """A `Domain` that collects definitions. `formats` gives the format of each float type."""

    def __init__(self, formats):
        self.formats = formats
        self.declarations = []
        self.symbols = {}  # by definition, so that equal work is shared

    def assertion(self, condition):
        lets = "".join(f"(let (({symbol.name} {formula}))" for formula, symbol in self.symbols.items())
        return f"{''.join(self.declarations)}(assert {lets}{is_true(condition)}{')' * len(self.symbols)})"

    def define(self, formula, width, low, high):
        if low == high:
            return int(low)
        needed = signed_width(low, high)
        if needed < width:
            formula = f"((_ extract {needed - 1} 0) {formula})"
        if formula not in self.symbols:
            self.symbols[formula] = Symbol(self, f"t{len(self.symbols)}", low, high)
        return self.symbols[formula]

    def unsigned(self, formula, width):
        return self.define(f"(concat #b0 {formula})", width + 1, *limits(width, signed=False))

    def arbitrary(self, width, name=None):
        name = f"|{name or 'any'} {len(self.declarations)}|"
        self.declarations.append(f"(declare-const {name} (_ BitVec {width}))")
        return self.unsigned(name, width)

    def constant(self, value):
        return value

    def equal(self, a, b):
        return a == b if isinstance(a, int) and isinstance(b, int) else _EQUAL(self, a, b)

    def select(self, condition, if_true, if_false):
        if isinstance(condition, int):
            return if_true if condition else if_false
        ends = bounds(if_true) + bounds(if_false)
        return self._choose(condition, if_true, if_false, min(ends), max(ends))

    def _choose(self, condition, if_true, if_false, low, high):
        width = signed_width(low, high)
        return self.define(
            f"(ite {is_true(condition)} {text(if_true, width)} {text(if_false, width)})", width, low, high
        )

    def clamp(self, value, low, high):
        least, greatest = (PYTHON.clamp(end, low, high) for end in bounds(value))
        if least == greatest:
            return least
        return self._choose(value < low, low, self.select(value > high, high, value), least, greatest)

    def wrap(self, value, width, signed):
        if isinstance(value, int):
            return PYTHON.wrap(value, width, signed)
        low, high = limits(width, signed)
        if low <= value.low and value.high <= high:
            return value
        return self.define(text(value, width), width, low, high) if signed else self.unsigned(text(value, width), width)

    def divide(self, a, b):
        size = max(map(abs, bounds(a)))
        width = width_of(size, a, b)
        low = 0 if bounds(a)[0] >= 0 and bounds(b)[0] >= 0 else -size
        names = ("bvsdiv", "bvsrem") if low else ("bvudiv", "bvurem")
        return tuple(self.define(f"({name} {text(a, width)} {text(b, width)})", width, low, size) for name in names)

    def format_of(self, type):
        return self.formats[type]

    def arithmetic(self, op, format, operands):
        floats = " ".join(_as_float(operand, format) for operand in operands)
        return self._pattern(f"({_ARITHMETIC[op]} {floats})", format)

    def convert(self, pattern, source, target):
        return self._pattern(f"({_to_float(target)} RNE {_as_float(pattern, source)})", target)

    def from_integer(self, value, format):
        return self._pattern(f"({_to_float(format)} RNE {text(value, width_of(value) + 1)})", format)

    def to_integer(self, pattern, format, width):
        formula = f"((_ fp.to_sbv {width + 1}) RTZ {_as_float(pattern, format)})"
        truncated = self.define(formula, width + 1, *limits(width + 1, signed=True))
        return self.select((pattern & (format.sign_bit - 1)) < format.compose(1, width), truncated, 1 << width)

    def _pattern(self, formula, format):
        # SMT-LIB has one NaN, with no bits of its own.
        nan = text(format.nan, format.width)
        return self.unsigned(f"(let ((f {formula})) (ite (fp.isNaN f) {nan} (fp.to_ieee_bv f)))", format.width)


def _to_float(format):
    return f"(_ to_fp {format.exponent_bits} {format.fraction_bits + 1})"


def _as_float(pattern, format):
    return f"({_to_float(format)} {text(pattern, format.width)})"
