"""Runs a kernel's optimized IR in the interpreter, which refuses poison, undefined behaviour and any stray byte."""

import builtins
import math
from fractions import Fraction

import numpy as np

from lanewise.ir.types import I64, integer
from lanewise.numeric.bits import to_signed
from lanewise.numeric.kinds import ArrayKind, ConstantKind, FixedKind, OptionalKind, TupleKind, kind_of
from lanewise.pipeline import Optimized
from lanewise.semantics.interpreter import Interpreter, Raised


class Interpreted:
    """`memory` is all that lies behind the arrays of a call. Fixed-point results come as ratios and raw arrays."""

    def __init__(self, kernel, overlapping):
        self._kernel, self._overlapping = kernel, overlapping
        self._versions = {}

    def __call__(self, arguments, memory):
        kinds = tuple(map(kind_of, arguments))
        if kinds not in self._versions:
            self._versions[kinds] = Optimized(self._kernel, arguments, kinds, frozenset(), self._overlapping)
        optimized = self._versions[kinds]
        interpreter = Interpreter(optimized.function, step_limit=5_000_000)
        regions = [(flat, interpreter.memory.attach(flat.view(np.uint8).data)) for flat in memory]
        parts = [part for pair in zip(arguments, kinds, strict=True) for part in _parts(*pair, regions)]
        result = interpreter.memory.allocate(4096)
        try:
            interpreter.run(*parts, result)
        except Raised as raised:
            raise getattr(builtins, raised.site.exception)(raised.site.message) from None
        return _Result(interpreter.memory, result).read(optimized.translation.result)


def _parts(argument, kind, regions):
    if isinstance(kind, FixedKind):
        return [argument.raw]
    if not isinstance(kind, ArrayKind):
        return [argument]
    array = getattr(argument, "raw", argument)
    places = ((array.ctypes.data - flat.ctypes.data, flat.nbytes, start) for flat, start in regions)
    address = next((start + offset for offset, size, start in places if 0 <= offset < size), 8)
    return [address, *array.shape, *(array.strides if kind.layout == "strided" else ())]


class _Result:
    def __init__(self, memory, address):
        self._memory, self._address = memory, address

    def _part(self, type):
        bits = self._memory.load(type, self._address)
        self._address += -(-type.bits // 64) * 8
        assert bits is not None, "the result is poison"
        return bits

    def read(self, kind):
        if isinstance(kind, ConstantKind):
            return kind.value
        if isinstance(kind, TupleKind):
            return tuple(map(self.read, kind.items))
        if isinstance(kind, OptionalKind):
            return self.read(kind.present) if self._part(integer(8)) else None
        if isinstance(kind, ArrayKind):
            return self._array(kind)
        return self._number(kind, self._part(integer(8 * kind.itemsize)))

    def _array(self, kind):
        start, *layout = (to_signed(self._part(I64), 64) for _ in range(1 + 2 * kind.ndim))
        shape, strides, type = layout[: kind.ndim], layout[kind.ndim :], integer(8 * kind.element.itemsize)
        places = (start + sum(map(math.prod, zip(index, strides, strict=True))) for index in np.ndindex(*shape))
        content = b"".join(self._memory.load(type, place).to_bytes(type.bits // 8, "little") for place in places)
        element = kind.element.format if isinstance(kind.element, FixedKind) else kind.element
        return np.frombuffer(content, element.dtype).reshape(shape)

    def _number(self, kind, bits):
        if isinstance(kind, FixedKind):
            raw = to_signed(bits, kind.bits) if kind.format.signed else bits
            return (raw / Fraction(2) ** kind.format.frac_bits).as_integer_ratio()
        code = {"b": "?"}.get(kind.category, f"{kind.category}{kind.itemsize}")
        return kind.cls(np.frombuffer(bits.to_bytes(kind.itemsize, "little"), code)[0])
