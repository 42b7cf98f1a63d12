"""Runs IR one instruction at a time. It is slow and strict: undefined behaviour raises, and poison shows."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from lanewise.ir import ops
from lanewise.ir.instructions import Block, Function, Instr, Site
from lanewise.ir.layout import layout_of
from lanewise.ir.types import I8, VOID, FloatType, IntType, Type, array
from lanewise.ir.values import Global, GlobalVariable, Value
from lanewise.numeric.bits import to_signed, to_unsigned
from lanewise.numeric.floats import format_of_width
from lanewise.semantics.accesses import ACCESSES
from lanewise.semantics.amdgpu import in_ieee_mode
from lanewise.semantics.evaluation import CheckFails, Datum, UndefinedBehaviour, evaluate, lane, parts_of
from lanewise.semantics.floats import IEEE_MODE
from lanewise.semantics.folder import datum_of
from lanewise.semantics.memory import Memory

_LARGEST_ALLOCATION = 1 << 32
_WITHOUT_EFFECT = ("llvm.lifetime.", "llvm.dbg.", "llvm.experimental.noalias.")


class Raised(Exception):
    """A check failed. `values` are those of its message."""

    def __init__(self, site: Site, values: Sequence[object]) -> None:
        super().__init__(site, *values)
        self.site = site
        self.values = values


class Stuck(Exception):
    """The interpreter can't go on, though the program may be right."""


def interpret(function: Function, *arguments: object) -> object:
    """Calls `function` on Python values: see `Interpreter.run`."""
    return Interpreter(function).run(*arguments)


class Interpreter:
    """`externals` stand in, by name, for functions that are only declared. They take and give Python values."""

    def __init__(
        self, function: Function, externals: Mapping[str, Callable[..., object]] = {}, step_limit: int = 1_000_000
    ) -> None:
        self.function = function
        self.externals = externals
        self.memory = Memory(layout_of(function))
        self._steps_left = step_limit
        self._addresses: dict[Value, int] = {}
        self._globals: dict[int, Global] = {}
        self._arrays: dict[int, int] = {}  # addresses by `id`; the memory keeps each array alive

    def run(self, *arguments: object) -> object:
        """Integers come back signed (an i1 as a bool), vectors and aggregates as lists, and poison as None.

        A pointer argument may be an ndarray or a view of one, which is read and written in place.
        """
        pairs = zip(arguments, self.function.arguments, strict=True)
        result = self.call(self.function, [self._from_python(value, argument.type) for value, argument in pairs])
        return _to_python(result, self.function.return_type)

    def call(self, function: Function, arguments: Sequence[Datum]) -> Datum:
        """Like `run`, on bit patterns."""
        values: dict[Value, Datum] = dict(zip(function.arguments, arguments, strict=False))
        stack_slots: list[int] = []
        block = function.entry
        while True:
            body = block.body
            self._steps_left -= len(body) + 1
            if self._steps_left < 0:
                raise Stuck(f"{function.name} is still running at the step limit")
            for instr in body:
                values[instr] = self._execute(instr, self._read(instr.operands, values), stack_slots)
            operands = self._read(block.terminator.operands, values)
            if block.terminator.op is ops.RET:
                for address in stack_slots:
                    self.memory.free(address)
                return operands[0] if operands else None
            successor = _successor(block.terminator, operands)
            incoming = self._read([phi.incoming(block) for phi in successor.phis], values)
            values.update(zip(successor.phis, incoming, strict=True))
            block = successor

    def _read(self, operands: Sequence[Value], values: dict[Value, Datum]) -> list[Datum]:
        for operand in operands:
            if operand not in values:
                values[operand] = datum_of(operand, self._address_of)
        return [values[operand] for operand in operands]

    def _address_of(self, symbol: Value) -> int:
        if not isinstance(symbol, Global):
            raise Stuck(f"{symbol!r} has no value here")
        if symbol not in self._addresses:
            size = self.memory.layout.size(symbol.content_type) if isinstance(symbol, GlobalVariable) else 0
            address = self._addresses[symbol] = self.memory.allocate(size)
            self._globals[address] = symbol
            if isinstance(symbol, GlobalVariable) and symbol.initializer:
                self.memory.store(symbol.content_type, datum_of(symbol.initializer, self._address_of), address)
        return self._addresses[symbol]

    def _execute(self, instr: Instr, data: list[Datum], stack_slots: list[int]) -> Datum:
        op = instr.op
        if op in ACCESSES:
            return ACCESSES[op](self.memory, instr, data)
        if op is ops.CALL:
            return self._call(instr, data)
        if op is ops.ALLOCA:
            count = _known(data[0], instr) if data else 1
            stack_slots.append(self.memory.allocate(count * self.memory.layout.size(instr.attr[0])))
            return stack_slots[-1]
        if op is ops.ALLOCATE:
            if _known(data[0], instr) > _LARGEST_ALLOCATION:
                raise _raised(instr, data, slice(1))
            return self.memory.allocate(_known(data[0], instr))
        if op is ops.CHECK:
            if not _known(data[0], instr):
                raise _raised(instr, data, slice(1, None))
            return None
        attr = IEEE_MODE if op is ops.FMED3 and in_ieee_mode(instr.block.function) else instr.attr
        try:
            return evaluate(op, instr.type, instr.operands[0].type, data, instr.flags, attr)
        except CheckFails:
            raise _raised(instr, data, slice(None)) from None

    def _call(self, instr: Instr, data: list[Datum]) -> Datum:
        callee, arguments = self._globals.get(_known(data[0], instr)), data[1:]
        if not isinstance(callee, Function):
            raise UndefinedBehaviour("a call of something that is not a function")
        if callee.blocks:
            return self.call(callee, arguments)
        if callee.name in self.externals:
            result = self.externals[callee.name](*_python_operands(instr, data)[1:])
            return None if instr.type is VOID else self._from_python(result, instr.type)
        if callee.name == "llvm.assume":
            if not arguments[0]:
                raise UndefinedBehaviour("an assumption doesn't hold")
        elif callee.name.startswith(("llvm.memset.", "llvm.memcpy.", "llvm.memmove.")):
            span = array(I8, _known(arguments[2], instr))
            is_fill = callee.name.startswith("llvm.memset.")
            content = (arguments[1],) * span.length if is_fill else self.memory.load(span, lane(arguments[1], 0))
            self.memory.store(span, content, lane(arguments[0], 0))
        elif not callee.name.startswith(_WITHOUT_EFFECT):
            raise Stuck(f"{callee.name} has no body, and is not among the externals")
        return None

    def _from_python(self, value: object, type: Type) -> Datum:
        parts = parts_of(type)
        if parts is not None:
            assert isinstance(value, Sequence | np.ndarray)
            return tuple(self._from_python(element, part) for element, part in zip(value, parts, strict=True))
        if value is None:
            return None
        if isinstance(value, np.ndarray):
            return self._address_in_owner(value)
        assert isinstance(value, int | float | np.number | np.bool_)
        if isinstance(type, FloatType):
            return format_of_width(type.bits).from_float(float(value))
        return to_unsigned(int(value), type.bits)

    def _address_in_owner(self, view: np.ndarray) -> int:
        """Views of one array share an object, so that they overlap here as they do outside."""
        owner = view.base if isinstance(view.base, np.ndarray) else view
        if id(owner) not in self._arrays:
            self._arrays[id(owner)] = self.memory.attach(owner.ravel(order="K").view(np.uint8).data)
        return self._arrays[id(owner)] + int(view.ctypes.data - owner.ctypes.data)


def _successor(terminator: Instr, operands: Sequence[Datum]) -> Block:
    if terminator.op is ops.JUMP:
        return terminator.targets[0]
    if terminator.op is ops.UNREACHABLE:
        raise UndefinedBehaviour("`unreachable` was reached")
    value = _known(operands[0], terminator)
    if terminator.op is ops.BRANCH:
        return terminator.targets[0 if value else 1]
    return terminator.targets[operands.index(value, 1) if value in operands[1:] else 0]


def _known(datum: Datum, user: Instr) -> int:
    if not isinstance(datum, int):
        raise UndefinedBehaviour(f"{user.op.name} of poison")
    return datum


def _raised(check: Instr, data: Sequence[Datum], shown: slice) -> Raised:
    return Raised(check.attr, _python_operands(check, data)[shown])


def _python_operands(instr: Instr, data: Sequence[Datum]) -> list[object]:
    return [_to_python(datum, operand.type) for datum, operand in zip(data, instr.operands, strict=True)]


def _to_python(datum: Datum, type: Type) -> object:
    if isinstance(datum, tuple):
        return list(map(_to_python, datum, parts_of(type) or ()))
    if datum is None:
        return None
    if isinstance(type, FloatType):
        return format_of_width(type.bits).to_float(datum)
    if isinstance(type, IntType):
        return bool(datum) if type.bits == 1 else to_signed(datum, type.bits)
    return datum
