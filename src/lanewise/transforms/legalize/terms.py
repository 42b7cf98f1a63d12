"""A builder for formulas, in which a Python number takes the type of the other operand."""

from __future__ import annotations

from collections.abc import Sequence

from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.instructions import Instr
from lanewise.ir.ops import Op
from lanewise.ir.types import DOUBLE, I64, FloatType, IntType, Type, integer
from lanewise.ir.values import Value, const_float, const_int

Term = Value | int | float


class Terms(Builder):
    __slots__ = ()

    @classmethod
    def ahead_of(cls, instr: Instr) -> Terms:
        return cls(instr.block, instr, instr.loc)

    def op(self, op: Op, left: Value, right: Term) -> Value:
        return self.apply(op, left, typed(right, left.type))

    def test(self, predicate: str, left: Value, right: Term) -> Value:
        compare = self.fcmp if isinstance(left.type, FloatType) else self.icmp
        return compare(predicate, left, typed(right, left.type))

    def negated_if(self, condition: Value, value: Value) -> Value:
        return self.select(condition, self.apply(ops.SUB, const_int(value.type, 0), value), value)

    def bits_of(self, number: Value) -> Value:
        return self.cast(ops.BITCAST, number, integer(number.type.bits))

    def power_of_two(self, exponent: Value, type: Type) -> Value:
        """The float for an exponent in the range of normal numbers."""
        biased = self.op(ops.ADD, self.resize(exponent, integer(type.bits), signed=True), exponent_bias(type))
        return self.cast(ops.BITCAST, self.op(ops.SHL, biased, fraction_bits(type)), type)

    def unpacked(self, number: Value) -> tuple[Value, Value]:
        """A finite float's magnitude as two i64s: its significand as an integer, and the exponent of its top bit."""
        type, bits = number.type, self.bits_of(self.apply(ops.FABS, number))
        bits = self.resize(bits, I64, signed=False)
        biased = self.op(ops.UMAX, self.op(ops.LSHR, bits, fraction_bits(type)), 1)
        significand = self.op(ops.SUB, bits, self.op(ops.SHL, self.op(ops.SUB, biased, 1), fraction_bits(type)))
        return significand, self.op(ops.SUB, biased, exponent_bias(type))


def typed(term: Term, type: Type) -> Value:
    if isinstance(term, Value):
        return term
    return const_float(type, term) if isinstance(type, FloatType) else const_int(type, int(term))


def cut(code: Builder, value: Value, piece: Type) -> list[Value]:
    """A number's bits as integers of one type, the lowest first."""
    if not isinstance(value.type, IntType):
        op = ops.BITCAST if isinstance(value.type, FloatType) else ops.PTRTOINT
        value = code.cast(op, value, integer(value.type.bits))
    starts = range(piece.bits, value.type.bits, piece.bits)
    shifted = [value, *(code.apply(ops.LSHR, value, const_int(value.type, start)) for start in starts)]
    return [code.resize(each, piece, signed=False) for each in shifted]


def joined(code: Builder, pieces: Sequence[Value], type: Type) -> Value:
    """The inverse of `cut`."""
    whole = integer(type.bits)
    value = code.resize(pieces[0], whole, signed=False)
    for index, piece in enumerate(pieces[1:], start=1):
        start = const_int(whole, index * piece.type.bits)
        value = code.apply(ops.OR, value, code.apply(ops.SHL, code.resize(piece, whole, signed=False), start))
    op = ops.BITCAST if isinstance(type, FloatType) else ops.INTTOPTR
    return value if whole is type else code.cast(op, value, type)


def fraction_bits(type: Type) -> int:
    return 52 if type is DOUBLE else 23


def exponent_bias(type: Type) -> int:
    return 1023 if type is DOUBLE else 127
