"""A builder for the runtime's own native code, with the structure that hand-written code wants."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from lanewise.backends.llvm.frame import WORD
from lanewise.backends.llvm.lowering import LIKELY
from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.instructions import Block, Function, Instr, Location, Module
from lanewise.ir.ops import Op
from lanewise.ir.types import I8, I32, I64, PTR, VOID, Type, array
from lanewise.ir.values import Argument, Constant, GlobalVariable, Value, const_aggregate, const_int, zero

Operand = Value | int  # a Python int takes the type of the other operand, or else is a word


class Glue(Builder):
    """Defines a function of `module`, and writes its body."""

    __slots__ = ("arguments", "function", "module")

    def __init__(self, module: Module, name: str, return_type: Type, /, **parameters: Type) -> None:
        self.module = module
        self.arguments = [Argument(type, label) for label, type in parameters.items()]
        self.function = module.add(Function(name, return_type, self.arguments))
        # For code like this, LLVM's quick code generator takes half the time and loses a nanosecond or two.
        self.function.attributes = dict.fromkeys(("nounwind", "noinline", "optnone"))
        super().__init__(self.function.add_block("entry"))

    def generate_with_care(self) -> None:
        """For a function whose own speed matters."""
        del self.function.attributes["optnone"]

    @classmethod
    def inside_of(cls, module: Module, block: Block, loc: Location | None) -> Glue:
        """Adds to a block of a function that exists already."""
        code = cls.__new__(cls)
        code.module, code.function, code.arguments = module, block.function, block.function.arguments
        Builder.__init__(code, block, loc=loc)
        return code

    # Arithmetic

    def op(self, op: Op, left: Value, right: Operand) -> Value:
        return self.apply(op, left, _typed(right, left.type))

    def test(self, predicate: str, left: Value, right: Operand) -> Value:
        return self.icmp(predicate, left, _typed(right, left.type))

    def fold(self, op: Op, values: Sequence[Value]) -> Value:
        result = values[0]
        for value in values[1:]:
            result = self.apply(op, result, value)
        return result

    def quotient_up(self, dividend: Value, divisor: Operand) -> Value:
        """Unsigned division that rounds up."""
        inexact = self.test("ne", self.op(ops.UREM, dividend, divisor), 0)
        return self.op(ops.ADD, self.op(ops.UDIV, dividend, divisor), self.resize(inexact, dividend.type, False))

    def as_word(self, pointer: Value) -> Value:
        return self.cast(ops.PTRTOINT, pointer, I64)

    # Memory

    def at(self, base: Value, offset: Operand) -> Value:
        """The address `offset` bytes from `base`."""
        return base if offset == 0 else self.gep(I8, base, _typed(offset))

    def word(self, base: Value, index: Operand) -> Value:
        """The address of a word in an array of them."""
        return base if index == 0 else self.gep(I64, base, _typed(index))

    def get(self, type: Type, base: Value, offset: int = 0) -> Value:
        return self.load(type, self.at(base, offset), _alignment(type))

    def put(self, value: Operand, base: Value, offset: int = 0) -> None:
        value = _typed(value)
        self.store(value, self.at(base, offset), _alignment(value.type))

    def clear(self, base: Value, size: int) -> None:
        for offset in range(0, size, WORD):
            self.put(0, base, offset)

    def stack(self, words: int) -> Value:
        entry = self.function.entry
        return Builder(entry, next(iter(entry.body), None)).alloca(array(I64, words), WORD)

    def spill(self, values: Sequence[Operand]) -> Value:
        """An array on the stack that holds the values, a word each."""
        words = self.stack(len(values))
        for index, value in enumerate(values):
            self.put(value, words, WORD * index)
        return words

    # The rest of the process

    def invoke(self, type: Type, name: str, *arguments: Operand) -> Instr:
        """Calls a function by its symbol: the module's own, the C library's, CPython's or the runtime's."""
        values = [_typed(argument) for argument in arguments]
        return self.call(type, self.module.declare(name, type, [value.type for value in values]), *values)

    def call_python(self, function: Value, formats: str, *arguments: Value) -> Value:
        """Gives a new reference, or null. `formats` is as for `Py_BuildValue`."""
        call = self.module.declare("PyObject_CallFunction", PTR, (PTR, PTR))
        call.is_variadic = True
        return self.call(PTR, call, function, self.text(formats), *arguments)

    def new_ndarray(self, dtype: Value, rank: Value, shape: Value, strides: Value, data: Value, flags: Value) -> Value:
        """Gives a new reference, or null."""
        self.invoke(VOID, "Py_IncRef", dtype)
        cls, rank = self.symbol("PyArray_Type"), self.resize(rank, I32, signed=True)
        return self.invoke(PTR, "PyArray_NewFromDescr", cls, dtype, rank, shape, strides, data, flags, zero(PTR))

    def symbol(self, name: str) -> Value:
        """The address of a variable that is defined elsewhere."""
        return self.module.variables.setdefault(name, GlobalVariable(name, I8, None, is_constant=False))

    def variable(self, name: str, initial: Constant) -> GlobalVariable:
        return self.module.variables.setdefault(name, GlobalVariable(name, initial.type, initial, is_constant=False))

    def text(self, text: str) -> Value:
        """The address of a C string."""
        characters = tuple(const_int(I8, byte) for byte in text.encode() + b"\0")
        return self.variable(f"text.{text}", const_aggregate(array(I8, len(characters)), characters))

    # Control

    def require(self, condition: Value, otherwise: Block) -> None:
        """Goes on if the condition holds, as it nearly always does."""
        following = self.new_block()
        self.branch(condition, following, otherwise, LIKELY)
        self.move_to(following)

    @contextmanager
    def inside(self, block: Block) -> Iterator[None]:
        """Writes another block, and comes back."""
        current = self.block
        self.move_to(block)
        yield
        self.move_to(current)

    @contextmanager
    def when(self, condition: Value, rarely: bool = False) -> Iterator[None]:
        body, following = self.new_block(), self.new_block()
        self.branch(condition, body, following, LIKELY[::-1] if rarely else None)
        self.move_to(body)
        yield
        self.continue_in(following)

    def continue_in(self, block: Block) -> None:
        if not self.block.is_finished:
            self.jump(block)
        self.move_to(block)

    @contextmanager
    def forever(self) -> Iterator[Block]:
        """Repeats the body until it returns, or goes to the block that this yields."""
        top, following = self.new_block(), self.new_block()
        self.continue_in(top)
        yield following
        self.continue_in(top)
        self.move_to(following)

    @contextmanager
    def counting(self, stop: Value, start: Operand = 0) -> Iterator[Value]:
        before = self.block
        with self.forever() as done:
            index = self.phi(I64, (_typed(start), before))
            body = self.new_block()
            self.branch(self.icmp("slt", index, stop), body, done)
            self.move_to(body)
            yield index
            index.add_incoming(self.op(ops.ADD, index, 1), self.block)


def _typed(operand: Operand, type: Type = I64) -> Value:
    if not isinstance(operand, int):
        return operand
    return zero(PTR) if type is PTR and operand == 0 else const_int(type, operand)


def _alignment(type: Type) -> int:
    return min(WORD, 1 << (max(type.bits, 8) // 8).bit_length() - 1)
