"""The frame of a native function that CPython calls by its vectorcall protocol."""

from __future__ import annotations

from lanewise.ir import ops
from lanewise.ir.instructions import Module
from lanewise.ir.types import I64, PTR
from lanewise.ir.values import Value
from lanewise.runtime.calls import STATE_OFFSET
from lanewise.runtime.glue import Glue

_COUNT_BITS = (1 << 63) - 1  # the top bit of the argument count is a flag


class Vectorcall(Glue):
    __slots__ = ("given", "keywords", "state", "values")

    def __init__(self, module: Module, name: str) -> None:
        super().__init__(module, name, PTR, callable=PTR, values=PTR, count=I64, keywords=PTR)
        callable, self.values, count, self.keywords = self.arguments
        self.given = self.op(ops.AND, count, _COUNT_BITS)
        self.state = self.get(PTR, callable, STATE_OFFSET)

    def state_word(self, index: int) -> Value:
        return self.get(I64, self.word(self.state, index))

    def state_pointer(self, index: int) -> Value:
        return self.get(PTR, self.word(self.state, index))

    def hand_over(self, index: int) -> None:
        """Leaves the call to the Python object in a word of the state."""
        self.ret(self.invoke(PTR, "PyObject_Vectorcall", self.state_pointer(index), *self.arguments[1:]))
