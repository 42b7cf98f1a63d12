"""Python's builtin functions, and `lw.prange`."""

from __future__ import annotations

from functools import partial, reduce

import numpy as np

from lanewise.frontend import floats, integers, operators
from lanewise.frontend.arrays import ArrayLike, NumberElement
from lanewise.frontend.builtins.table import implements
from lanewise.frontend.emitter import Emitter, truth_constant
from lanewise.frontend.integers import ONE, ZERO
from lanewise.frontend.messages import Text, text_of
from lanewise.frontend.ranges import Grid, Range
from lanewise.frontend.scalars import Scalar, as_python, boolean, constant, convert, integer, number
from lanewise.frontend.tuples import Slice, Tuple
from lanewise.frontend.values import NONE, Known, Sequence, Value
from lanewise.ir import ops
from lanewise.ir import values as ir
from lanewise.library import routines
from lanewise.numeric.kinds import BOOL, BOOL_, FLOAT, INT

_UNEVEN = "zip() arguments differ in length"


def _range(parallel: bool, e: Emitter, first: Value, stop: Value | None = None, step: Value = ONE, /) -> Value:
    bounds = (ZERO, first, step) if stop is None else (first, stop, step)
    start, end, stride = (convert(e, integer(e, bound, "a bound of range()"), INT) for bound in bounds)
    if stride.constant == 0:
        e.fail(ValueError, "range() arg 3 must not be zero")
    e.require(stride.truth(e), ValueError, "range() arg 3 must not be zero")
    return Range(start, end, stride, parallel)


implements(range)(partial(_range, False))
implements("lanewise.prange")(partial(_range, True))


@implements(len)
def _len(e: Emitter, value: Value, /) -> Value:
    if isinstance(value, Known) and isinstance(value.value, str):
        return constant(len(value.value))
    if isinstance(value, Iterator | Grid) and not e.in_library:
        raise e.error(f"what {value.describe()} gives has no length")
    return value.sequence(e).length


@implements(abs)
def _abs(e: Emitter, x: Value, /) -> Value:
    return operators.unary(e, "abs", x)


@implements(bool)
def _bool(e: Emitter, value: Value, /) -> Value:
    return boolean(BOOL, value.truth(e))


@implements(int)
def to_int(e: Emitter, x: Value = ZERO, /) -> Value:
    if isinstance(x, Scalar):
        return operators.folded(e, int, x) or (as_python(e, x) if x.kind.is_integer else convert(e, x, INT))
    return _converted(e, x, int)


@implements(float)
def to_float(e: Emitter, x: Value = ZERO, /) -> Scalar:
    return convert(e, x, FLOAT) if isinstance(x, Scalar) else _converted(e, x, float)


def _converted(e: Emitter, x: Value, cls: type[int | float]) -> Scalar:
    if isinstance(x, Known) and isinstance(x.value, str):
        try:
            return constant(cls(x.value))
        except ValueError as error:
            e.fail(ValueError, str(error))
    if isinstance(x, ArrayLike) and not x.shape:
        return number(e, e.invoke(Known(cls), [x.load(e, [])], {}))
    return number(e, x.unary(e, cls.__name__) or x)


def _extreme(symbol: str, e: Emitter, first: Value, /, *rest: Value, key: Value = NONE) -> Value:
    if key is not NONE:
        return e.inline(routines.best_by, Tuple([first, *rest]) if rest else first, key, constant(symbol == "<"))
    if rest:
        return reduce(partial(operators.extreme, e, symbol), rest, first)
    if isinstance(first, Tuple) and first.items:
        return reduce(partial(operators.extreme, e, symbol), first.items)
    return e.inline(routines.least if symbol == "<" else routines.greatest, first)


implements(min)(partial(_extreme, "<"))
implements(max)(partial(_extreme, ">"))


@implements(sum)
def _sum(e: Emitter, items: Value, /, start: Value = ZERO) -> Value:
    return e.inline(routines.total, items, start)


@implements(any)
def _any(e: Emitter, items: Value, /) -> Value:
    return e.inline(routines.any_true, items)


@implements(all)
def _all(e: Emitter, items: Value, /) -> Value:
    return e.inline(routines.all_true, items)


@implements(divmod)
def _divmod(e: Emitter, a: Value, b: Value, /) -> Value:
    return Tuple([operators.binary(e, "//", a, b), operators.binary(e, "%", a, b)])


@implements(pow)
def _pow(e: Emitter, base: Value, exp: Value, mod: Value = NONE) -> Value:
    if mod is NONE:
        return operators.binary(e, "**", base, exp)
    operands = [integer(e, each, "an argument of pow() with a modulus") for each in (base, exp, mod)]
    return operators.folded(e, pow, *operands) or e.inline(routines.modular_power, *operands)


@implements(round)
def _round(e: Emitter, number: Value, ndigits: Value = NONE) -> Value:
    x = number
    if ndigits is NONE and (own := x.unary(e, "round")) is not None:
        return own
    if not isinstance(x, Scalar) or x.kind is BOOL_:
        raise e.error(f"round() isn't supported for {x.describe()}")
    if ndigits is NONE:
        return operators.folded(e, round, x) or to_int(e, floats.applied(e, ops.ROUNDEVEN, x) if x.kind.is_float else x)
    if not x.kind.is_python:
        return e.invoke(Known(np.round), [x, ndigits], {})
    digits = e.constant_of(integer(e, ndigits, "ndigits"))
    if not isinstance(digits, int) or not 0 <= digits <= 22:
        raise e.error("in a kernel, round() needs a constant ndigits from 0 to 22", fix="use np.round")
    if x.kind is not FLOAT:
        return to_int(e, x)
    return operators.folded(e, round, x, constant(digits)) or floats.rounded_to_digits(e, x, digits)


@implements(tuple)
def _tuple(e: Emitter, items: Value, /) -> Value:
    sequence = items.sequence(e)
    if sequence.length.constant is None:
        raise e.error(f"tuple() needs a length that is known when compiling, which {items.describe()} lacks")
    return Tuple([sequence.item(constant(position)) for position in range(sequence.length.low)])


@implements(slice)
def _slice(e: Emitter, first: Value, stop: Value | None = None, step: Value = NONE, /) -> Value:
    return Slice(NONE, first) if stop is None else Slice(first, stop, step)


@implements(str)
def _str(e: Emitter, value: Value, /) -> Value:
    return text_of(e, value)


@implements(type)
def _type(e: Emitter, value: Value, /) -> Known:
    if isinstance(value, Scalar):
        return Known(value.kind.cls)
    if isinstance(value, Tuple):
        return Known(value.cls)
    if isinstance(value, Known):
        return Known(type(value.value))
    if isinstance(value, ArrayLike) and isinstance(value.element, NumberElement):
        return Known(np.ndarray)
    if isinstance(value, Text | Range):
        return Known(str if isinstance(value, Text) else range)
    raise e.error(f"a kernel can't ask for the class of {value.describe()}")


@implements(isinstance)
def _isinstance(e: Emitter, value: Value, classes: Value, /) -> Value:
    wanted = e.constant_of(classes)
    if hasattr(value, "spec") and isinstance(wanted, type) and issubclass(wanted, np.generic | int | float | complex):
        return constant(False)  # it is fixed point
    cls = _type(e, value).value
    if not isinstance(cls, type) or not isinstance(wanted, type | tuple):
        raise e.error("isinstance() needs a class, or a tuple of classes")
    return boolean(BOOL, truth_constant(issubclass(cls, wanted)))


class Iterator(Value):
    """What `enumerate`, `zip` and `reversed` give. Python's can be used only once, so no variable may hold one."""

    __slots__ = ("items", "name")

    def __init__(self, name: str, items: Sequence) -> None:
        self.name = name
        self.items = items

    def describe(self) -> str:
        return f"{self.name}()"

    def kept(self, e: Emitter) -> Value:
        if e.in_library:
            return self
        raise e.error(f"a kernel can't keep what {self.name}() gives", fix="call it in the `for` statement")

    def sequence(self, e: Emitter) -> Sequence:
        return self.items


def _settled(e: Emitter, iterable: Value) -> Sequence:
    """The items, safe from the stores of the loop that runs over them."""
    return (iterable if isinstance(iterable, Iterator | Grid) else iterable.kept(e)).sequence(e)


def _iterator(e: Emitter, name: str, items: Sequence, *sources: Value) -> Value:
    """Over tuples it is a tuple, which a loop unrolls, since their items may differ in type."""
    if tests := [each.items.has_item for each in sources if isinstance(each, Iterator) and each.items.has_item]:
        items.has_item = lambda position: reduce(e.both, (test(position) for test in tests))
    if all(isinstance(source, Tuple) for source in sources):
        return Tuple([items.item(constant(position)) for position in range(items.length.low)])
    return Iterator(name, items)


@implements(enumerate)
def _enumerate(e: Emitter, iterable: Value, start: Value = ZERO) -> Value:
    first = integer(e, start, "enumerate()'s start")
    if isinstance(grid := iterable, Grid):
        return Grid(grid.shape, lambda at: Tuple([operators.binary(e, "+", grid.position(e, at), first), grid.at(at)]))
    inner = _settled(e, iterable)

    def item(position: Scalar) -> Value:
        return Tuple([operators.binary(e, "+", position, first), inner.item(position)])

    return _iterator(e, "enumerate", Sequence(inner.length, item, inner.present_length), iterable)


@implements(zip)
def _zip(e: Emitter, first: Value, /, *rest: Value, strict: Value = NONE) -> Value:
    inners = [_settled(e, each) for each in (first, *rest)]
    length = reduce(partial(integers.least, e), (inner.length for inner in inners))
    items = Sequence(length, lambda position: Tuple([inner.item(position) for inner in inners]))
    if changing := [inner.present_length for inner in inners if inner.present_length]:
        steady = [inner.length for inner in inners if not inner.present_length]
        items.present_length = lambda: reduce(partial(integers.least, e), [*steady, *(now() for now in changing)])
    if strict.truth(e) is ir.FALSE or (all(inner.length.ir is length.ir for inner in inners) and not changing):
        return _iterator(e, "zip", items, first, *rest)
    if strict.truth(e) is not ir.TRUE:
        raise e.error("zip()'s `strict` must be known when compiling", fix="write True or False")

    def longest() -> Scalar:
        lengths = (inner.present_length() if inner.present_length else inner.length for inner in inners)
        return reduce(partial(integers.greatest, e), lengths)

    def item(position: Scalar) -> Value:
        """As in Python, it raises only when the shortest has run out."""
        shortest = items.present_length() if items.present_length else length
        is_inside = integers.compared(e, "lt", position, shortest)
        if is_inside is ir.FALSE:
            e.fail(ValueError, _UNEVEN)
        e.require(is_inside, ValueError, _UNEVEN)
        return items.item(position)

    return Iterator("zip", Sequence(longest(), item, longest if changing else None))


@implements(np.ndenumerate)
def _ndenumerate(e: Emitter, arr: Value) -> Value:
    array = arr.as_array(e)
    if not isinstance(array, ArrayLike) or not array.shape:
        raise e.error(f"np.ndenumerate() needs an array with an axis, not {arr.describe()}")
    settled = array.in_memory(e)
    return Grid(settled.shape, lambda at: Tuple([Tuple(at), settled.load(e, at)]))


@implements(reversed)
def _reversed(e: Emitter, sequence: Value, /) -> Value:
    if isinstance(sequence, Iterator | Grid):
        raise e.error(f"{sequence.describe()} can't be reversed")
    if (
        isinstance(sequence, Range)
        and sequence.step.constant == 1
        and min(sequence.start.low, sequence.stop.low) > INT.low
    ):
        return Range(integers.minus(e, sequence.stop, ONE), integers.minus(e, sequence.start, ONE), constant(-1))
    inner = _settled(e, sequence)
    last = integers.minus(e, inner.length, ONE)

    def item(position: Scalar) -> Value:
        return inner.item(integers.bounded(integers.minus(e, last, position), 0, max(last.high, 0)))

    items = Sequence(inner.length, item)
    if now := inner.present_length:
        items.has_item = lambda position: integers.compared(e, "lt", integers.minus(e, last, position), now())
    return _iterator(e, "reversed", items, sequence)
