"""Holds an integer of an odd width in the next machine width, and one of more than 64 bits in several words."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce

from lanewise.errors import CompileError
from lanewise.ir import ops
from lanewise.ir.builder import i64
from lanewise.ir.dominators import reverse_postorder
from lanewise.ir.instructions import Function, Instr
from lanewise.ir.types import I8, I64, IntType, Type, integer
from lanewise.ir.values import FALSE, Constant, ConstInt, Value, const_int
from lanewise.numeric.bits import mask
from lanewise.numeric.fixed_format import machine_bits
from lanewise.transforms.edges import remove_unreachable_blocks
from lanewise.transforms.legalize.terms import Terms

Parts = Sequence[Value]

_LOW_BITS_ONLY = (ops.ADD, ops.SUB, ops.MUL, ops.AND, ops.OR, ops.XOR, ops.SELECT)
_SIGNED = (ops.SDIV, ops.ASHR, ops.SEXT, ops.SITOFP)
_UNSIGNED = (ops.UDIV, ops.UREM, ops.SHL, ops.LSHR, ops.ZEXT, ops.UITOFP, ops.FPTOSI, ops.FPTOUI, ops.SWITCH)
_RESIZES = (ops.TRUNC, ops.ZEXT, ops.SEXT)


def promote_odd_widths(function: Function) -> None:
    _Promoter().run(function)


def split_wide_integers(function: Function) -> None:
    _Splitter().run(function)


class _Retyper:
    """Replaces each value of a type that must go by its parts."""

    def __init__(self) -> None:
        self._parts: dict[Value, Parts] = {}

    def part_types(self, type: Type) -> list[Type]:
        raise NotImplementedError

    def rewrite(self, code: Terms, instr: Instr) -> Parts:
        """The parts of the result."""
        raise NotImplementedError

    def parts(self, value: Value) -> Parts:
        if not self._goes(value):
            return [value]
        if isinstance(value, Constant):
            number = value.unsigned if isinstance(value, ConstInt) else 0
            return [const_int(type, number >> 64 * index) for index, type in enumerate(self.part_types(value.type))]
        if value not in self._parts:
            raise CompileError(f"a function can't take an {value.type} on this target")
        return self._parts[value]

    def run(self, function: Function) -> None:
        remove_unreachable_blocks(function)
        order = [instr for block in reverse_postorder(function) for instr in block.instructions]
        affected = [instr for instr in order if any(map(self._goes, (instr, *instr.operands)))]
        for instr in affected:
            code = Terms.ahead_of(instr)
            if instr.op is ops.PHI:
                self._parts[instr] = [code.phi(type) for type in self.part_types(instr.type)]
            elif self._goes(instr):
                self._parts[instr] = self.rewrite(code, instr)
            elif parts := self.rewrite(code, instr):
                instr.replace_uses(parts[0])
        for instr in affected:
            if instr.op is ops.PHI:
                self._fill(instr)
        for instr in affected:
            if not instr.op.is_terminator:
                instr.erase()

    def _fill(self, phi: Instr) -> None:
        for value, source in zip(phi.operands, phi.targets, strict=True):
            for new, part in zip(self._parts[phi], self.parts(value), strict=True):
                assert isinstance(new, Instr)
                new.add_incoming(part, source)

    def _goes(self, value: Value) -> bool:
        return self.part_types(value.type) != [value.type]


def _unsupported(instr: Instr) -> CompileError:
    width = max(value.type.bits for value in (instr, *instr.operands) if isinstance(value.type, IntType))
    return CompileError(
        f"`{instr.op.name}` of an integer of an odd width, or of {width} bits, can't run on this target"
    )


class _Promoter(_Retyper):
    """The bits above a value's own width are arbitrary, until an op that depends on them extends it."""

    def part_types(self, type: Type) -> list[Type]:
        return [integer(machine_bits(type.bits)) if isinstance(type, IntType) and type.bits > 1 else type]

    def rewrite(self, code: Terms, instr: Instr) -> Parts:
        op, (type,) = instr.op, self.part_types(instr.type)
        signed = op in _SIGNED or (op is ops.ICMP and instr.attr[0] == "s")
        if op in _LOW_BITS_ONLY or op is ops.TRUNC:
            operands = [self.parts(value)[0] for value in instr.operands]
        elif op in _SIGNED or op in _UNSIGNED or op is ops.ICMP:
            operands = [self._extended(code, value, signed) for value in instr.operands]
        else:
            raise _unsupported(instr)
        if op is ops.SWITCH:
            instr.set_operands(operands)
            return []
        return [code.resize(operands[0], type, signed) if op in _RESIZES else code.emit(op, type, operands, instr.attr)]

    def _extended(self, code: Terms, value: Value, signed: bool) -> Value:
        (held,) = self.parts(value)
        spare = held.type.bits - value.type.bits
        if isinstance(value, ConstInt):
            return const_int(held.type, value.signed if signed else value.unsigned)
        if signed and spare:
            return code.op(ops.ASHR, code.op(ops.SHL, held, spare), spare)
        return code.op(ops.AND, held, mask(value.type.bits)) if spare else held


class _Splitter(_Retyper):
    """The lowest word comes first."""

    def part_types(self, type: Type) -> list[Type]:
        return [I64] * (type.bits // 64) if isinstance(type, IntType) and type.bits > 64 else [type]

    def rewrite(self, code: Terms, instr: Instr) -> Parts:
        op, count = instr.op, len(self.part_types(instr.type))
        first, *others = map(self.parts, instr.operands)
        match op:
            case ops.AND | ops.OR | ops.XOR:
                return [code.apply(op, *pair) for pair in zip(first, others[0], strict=True)]
            case ops.SELECT:
                return [code.select(first[0], *pair) for pair in zip(*others, strict=True)]
            case ops.ADD | ops.SUB:
                return _sum(code, op, first, others[0])
            case ops.MUL:
                return _product(code, first, others[0])
            case ops.SHL | ops.LSHR | ops.ASHR:
                return _shifted(code, op, first, others[0][0])
            case ops.ICMP:
                return [_compared(code, instr.attr, first, others[0])]
            case ops.TRUNC:
                return first[:count] if count > 1 else [code.resize(first[0], instr.type, signed=False)]
            case ops.ZEXT | ops.SEXT:
                words = [code.resize(word, I64, op is ops.SEXT) for word in first]
                return [*words, *[_beyond(code, words, op is ops.SEXT)] * (count - len(words))]
            case ops.LOAD:
                return [code.load(I64, code.gep(I8, first[0], i64(8 * index)), 8) for index in range(count)]
            case ops.STORE:
                for index, word in enumerate(first):
                    code.store(word, code.gep(I8, others[0][0], i64(8 * index)), 8)
                return []
        raise _unsupported(instr)


def _beyond(code: Terms, words: Parts, signed: bool) -> Value:
    """The word that would follow the highest."""
    return code.op(ops.ASHR, words[-1], 63) if signed else i64(0)


def _sum(code: Terms, op: ops.Op, left: Parts, right: Parts) -> Parts:
    result: list[Value] = []
    carry: Value = FALSE
    for first, second in zip(left, right, strict=True):
        partial = code.op(op, first, second)
        word = partial if carry is FALSE else code.op(op, partial, code.resize(carry, I64, signed=False))
        wrapped = "ult" if op is ops.ADD else "ugt"
        carried = code.test(wrapped, partial, first)
        carry = carried if carry is FALSE else code.op(ops.OR, carried, code.test(wrapped, word, partial))
        result.append(word)
    return result


def _product(code: Terms, left: Parts, right: Parts) -> Parts:

    result: Parts = [i64(0)] * len(left)
    for position, factor in enumerate(right):
        if factor is not i64(0):
            taken = left[: len(left) - position]
            lows = [code.op(ops.MUL, word, factor) for word in taken]
            highs = [i64(0), *(_high_product(code, word, factor) for word in taken[:-1])]
            row = _sum(code, ops.ADD, lows, highs)
            result = [*result[:position], *_sum(code, ops.ADD, result[position:], row)]
    return result


def _high_product(code: Terms, left: Value, right: Value) -> Value:
    """The upper word of two words' product, from the products of their halves."""

    def halves(word: Value) -> tuple[Value, Value]:
        return code.op(ops.AND, word, mask(32)), code.op(ops.LSHR, word, 32)

    (left_low, left_high), (right_low, right_high) = halves(left), halves(right)
    lowest = code.op(ops.LSHR, code.op(ops.MUL, left_low, right_low), 32)
    middle, carry = halves(code.op(ops.ADD, code.op(ops.MUL, left_high, right_low), lowest))
    second_carry = code.op(ops.LSHR, code.op(ops.ADD, code.op(ops.MUL, left_low, right_high), middle), 32)
    return code.op(ops.ADD, code.op(ops.ADD, code.op(ops.MUL, left_high, right_high), carry), second_carry)


def _shifted(code: Terms, op: ops.Op, words: Parts, count: Value) -> Parts:
    """Moves whole words, and then bits. A left shift is done as the mirror image of a right one."""
    is_left, length = op is ops.SHL, len(words)
    away, back = (ops.SHL, ops.LSHR) if is_left else (ops.LSHR, ops.SHL)
    fill = _beyond(code, words, op is ops.ASHR)
    words = words[::-1] if is_left else words

    def moved(distance: int) -> Parts:
        return [*words[distance:], *[fill] * length][:length]

    if isinstance(count, ConstInt):
        words, bits = moved(count.unsigned // 64), count.unsigned % 64
        arriving = [code.op(back, word, 64 - bits) if bits else i64(0) for word in moved(1)]
        near: Value = i64(bits)
    else:
        for level in range((length - 1).bit_length()):
            is_set = code.test("ne", code.op(ops.AND, count, 64 << level), 0)
            words = [code.select(is_set, *pair) for pair in zip(moved(1 << level), words, strict=True)]
        near = code.op(ops.AND, count, 63)
        arriving = [code.op(back, code.op(back, word, 1), code.op(ops.XOR, near, 63)) for word in moved(1)]
    result = [code.op(ops.OR, code.op(away, word, near), bits) for word, bits in zip(words, arriving, strict=True)]
    return result[::-1] if is_left else result


def _compared(code: Terms, predicate: str, left: Parts, right: Parts) -> Value:
    pairs = list(zip(left, right, strict=True))
    if predicate in ("eq", "ne"):
        differences: list[Value] = [code.apply(ops.XOR, *pair) for pair in pairs]
        return code.test(predicate, reduce(lambda low, high: code.op(ops.OR, low, high), differences), 0)
    unsigned = "u" + predicate[1:]
    result = code.test(unsigned, *pairs[0])
    for position, pair in enumerate(pairs[1:], start=2):
        decided = code.test(predicate if position == len(pairs) else unsigned, *pair)
        result = code.select(code.test("eq", *pair), result, decided)
    return result
