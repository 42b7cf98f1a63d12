"""Finds the fixed-point idioms in plain integer code, whether the emitter or a person wrote it.

Ranges do most of the matching: an operand suits a 16-bit idiom if its values fit, however it was computed.
"""

from __future__ import annotations

from lanewise.analysis.intervals import Interval, contains, meet
from lanewise.analysis.loops import Loops
from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.instructions import Instr
from lanewise.ir.ops import Op
from lanewise.ir.types import I16, I32, integer
from lanewise.ir.values import ConstInt, Value, const_int
from lanewise.numeric.bits import limits
from lanewise.transforms.narrowing.facts import Facts, is_integer
from lanewise.transforms.narrowing.patterns import Clamp, Patterns, RoundedShift
from lanewise.transforms.narrowing.rewriting import resized

_SATURATING = {
    (ops.ADD, True): ops.SADD_SAT,
    (ops.ADD, False): ops.UADD_SAT,
    (ops.SUB, True): ops.SSUB_SAT,
    (ops.SUB, False): ops.USUB_SAT,
}
_PRODUCT_WIDTHS = (16, 32)  # that have vector instructions for the high half


def lift_idioms(facts: Facts) -> bool:
    changed = False
    # Users come first, so that the largest pattern wins. What it leaves dead has no users by the time it is met.
    for block in reversed(facts.blocks):
        for instr in reversed(block.body) if block in facts.loops.innermost else ():
            if instr.op.pure and not instr.users and instr.op.lanewise and not instr.op.may_trap:
                instr.erase()
            elif instr.op in _LIFTERS and is_integer(instr) and instr not in facts.counting:
                lifted = _LIFTERS[instr.op](_Lifter(facts, instr))
                if lifted is not None:
                    instr.replace_with(lifted)
                    changed = True
    return changed


class _Lifter(Patterns):
    """Tries the idioms that end at one instruction. Each method gives its replacement, or None."""

    __slots__ = ("builder", "root")

    def __init__(self, facts: Facts, root: Instr) -> None:
        super().__init__(facts)
        self.root = root
        self.builder = Builder.ahead_of(root)

    def saturation(self) -> Value | None:
        clamp = self.clamp(self.root)
        if clamp is None:
            return None
        bits = self.facts.bits_for(self.root)
        if bits > 64:
            return None
        # Signed comes first. An unsigned format with a padding bit then saturates where the signed ops do.
        for signed in (True, False):
            saturates = self.facts.fits(self.root, bits, signed) and not self.facts.fits(clamp.value, bits, signed)
            if saturates and (fused := self._fused(clamp.value, bits, signed)):
                return self._finish_clamp(fused, clamp, signed)
        if self.facts.bits_for(clamp.value) <= bits:
            return self._unsigned_difference(clamp)
        wide = self.facts.bits_for(clamp.value, signed=True)
        if wide > 64:
            return None
        signed = self.facts.fits(self.root, bits)
        source = self._narrow(clamp.value, wide)
        packed = self.builder.cast(ops.TRUNC_SSAT if signed else ops.TRUNC_USAT, source, integer(bits))
        return self._finish_clamp(packed, clamp, signed)

    def _unsigned_difference(self, clamp: Clamp) -> Value | None:
        """`max(a - b, 0)` is one instruction even where the difference would fit."""
        bits = self.facts.bits_for(clamp.value)
        difference = self.exact(clamp.value, ops.SUB)
        if clamp.low != 0 or bits > 64 or not difference or not self._all_fit(difference.operands, bits, False):
            return None
        return self._finish_clamp(self._apply(ops.USUB_SAT, difference.operands, bits), clamp, signed=False)

    def _fused(self, value: Value, bits: int, signed: bool) -> Instr | None:
        """`value` saturated to `bits`, as an op that never holds the unsaturated value."""
        for op in (ops.ADD, ops.SUB):
            if (instr := self.exact(value, op)) and self._all_fit(instr.operands, bits, signed):
                return self._apply(_SATURATING[op, signed], instr.operands, bits)
        shift = self.rounded_shift(value)
        return self._fractional_product(shift, bits) if shift and signed else None

    def _finish_clamp(self, saturated: Instr, clamp: Clamp, signed: bool) -> Value:
        """Applies what is left of a clamp that is tighter than the machine type."""
        low, high = meet(limits(saturated.type.bits, signed), self.facts.of(clamp.value))
        result = self._extend(saturated, signed, (low, high))
        for op, bound, cuts in ((ops.SMAX, clamp.low, clamp.low > low), (ops.SMIN, clamp.high, clamp.high < high)):
            if cuts:
                result = self.facts.learn(self.builder.apply(op, result, const_int(result.type, bound)))
        return result

    def _fractional_product(self, shift: RoundedShift, bits: int) -> Instr | None:
        """The product of two fractions of `bits` bits, rounded to as many and saturated."""
        product = self.exact(shift.value, ops.MUL)
        if bits not in _PRODUCT_WIDTHS or shift.count != bits - 1:
            return None
        if not product or not self._all_fit(product.operands, bits, True):
            return None
        if shift.rounding == "floor":
            return self._apply(ops.SMUL_FIX_SAT, product.operands, bits, const_int(I32, shift.count))
        rounded = self._apply(ops.SMUL_ROUND_SAT, product.operands, bits)
        if shift.rounding == "ties_up":
            return rounded
        # A tie has gone up, so clearing its last bit makes it even. The one product that saturates is no tie.
        builder, type = self.builder, rounded.type
        dropped = builder.apply(ops.SHL, self._apply(ops.MUL, product.operands, bits), const_int(type, 1))
        is_tie = builder.icmp("eq", dropped, const_int(type, 1 << shift.count))
        return builder.select(is_tie, builder.apply(ops.AND, rounded, const_int(type, -2)), rounded)

    def shift(self) -> Value | None:
        shift = self.rounded_shift(self.root)
        if shift is None:
            return None
        return self._product(shift) or self._average(shift) or self._recentred()

    def _product(self, shift: RoundedShift) -> Value | None:
        product = self.exact(shift.value, ops.MUL)
        if product is None:
            return None
        bits = shift.count + 1
        if self.facts.fits(self.root, bits) and (fraction := self._fractional_product(shift, bits)):
            return self._extend(fraction, True, self.facts.of(self.root))
        for signed, op in ((True, ops.SMUL_HIGH), (False, ops.UMUL_HIGH)):
            is_wide = self.facts.bits_for(product) > 16
            if (
                shift.rounding == "floor"
                and shift.count >= 16
                and is_wide
                and self._all_fit(product.operands, 16, signed)
            ):
                low, high = self.facts.of(product)
                half = self._extend(self._apply(op, product.operands, 16), signed, (low >> 16, high >> 16))
                if shift.count == 16:
                    return half
                return self.facts.learn(self.builder.apply(ops.ASHR, half, const_int(half.type, shift.count - 16)))
        return None

    def _average(self, shift: RoundedShift) -> Value | None:
        terms = self.terms(self.root.operands[0])
        if shift.count != 1 or terms.constant != 1 or len(terms.values) != 2:
            return None
        bits = self.facts.bits_for(*terms.values)
        if bits > 16 or not self._all_fit(terms.values, bits, False):
            return None
        return self._extend(self._apply(ops.UAVG_ROUND, terms.values, bits), False, self.facts.of(self.root))

    def _recentred(self) -> Value | None:
        """A sum of two Q15 products only just misses 32 bits, since its top is 2**31. Lowered a little, it fits."""
        value, count = self.root.operands
        assert isinstance(count, ConstInt)
        if all(user.op is ops.AND for user in self.root.users):
            return None  # a bit field doesn't demand the top of the sum
        low, high = self.facts.of(value)
        steps = -((limits(32, True)[1] - high) >> count.signed)
        if low >= 0 or steps <= 0 or low - (steps << count.signed) < limits(32, True)[0]:
            return None
        builder, type, learn = self.builder, self.root.type, self.facts.learn
        offset = -(steps << count.signed)
        if (biased := self.exact(value, ops.ADD)) and isinstance(bias := biased.operands[1], ConstInt):
            value, offset = biased.operands[0], offset + bias.signed
        total = learn(builder.apply(ops.ADD, self._narrow(value, type.bits), const_int(type, offset)))
        shifted = learn(builder.apply(ops.ASHR, total, count))
        return learn(builder.apply(ops.ADD, shifted, const_int(type, steps)), self.facts.of(self.root))

    def wrapped_product(self) -> Value | None:
        shift = self.rounded_shift(self.root.operands[0])
        if self.root.type is not I16 or not shift or shift.rounding != "floor" or shift.count > 15:
            return None
        product = self.exact(shift.value, ops.MUL)
        if not product or self.facts.bits_for(product) <= 16 or not self._all_fit(product.operands, 16, True):
            return None
        if shift.count == 15 and self.facts.fits(self.root.operands[0], 16):
            return None  # the saturating form is as right, and more targets have it
        wrapped = self._apply(ops.SMUL_FIX, product.operands, 16, const_int(I32, shift.count))
        return self.facts.learn(wrapped, self.facts.of(self.root))

    def distance(self) -> Value | None:
        difference = self.exact(self.root.operands[0], ops.SUB)
        if difference is None or not self.facts.is_exact(self.root):
            return None
        bits = self.facts.bits_for(*difference.operands)
        if bits >= self.facts.bits_for(difference, signed=True):
            return None
        op = ops.UABS_DIFF if self._all_fit(difference.operands, bits, False) else ops.SABS_DIFF
        return self._extend(self._apply(op, difference.operands, bits), False, self.facts.of(self.root))

    def _all_fit(self, values: list[Value], bits: int, signed: bool) -> bool:
        return all(self.facts.fits(value, bits, signed) for value in values)

    def _narrow(self, value: Value, bits: int) -> Value:
        result = resized(self.builder, value, bits, signed=True)
        if isinstance(result, Instr) and not result.users:
            self.facts.learn(result, self.facts.of(value) if self.facts.fits(value, bits) else None)
        return result

    def _apply(self, op: Op, operands: list[Value], bits: int, *immediates: Value) -> Instr:
        return self.builder.apply(op, *(self._narrow(operand, bits) for operand in operands), *immediates)

    def _extend(self, value: Instr, signed: bool, interval: Interval) -> Value:
        """`value`, which lies in `interval`, at the width of the root."""
        if contains(limits(value.type.bits, True), interval):
            self.facts.learn(value, interval)
        result = self.builder.resize(value, self.root.type, signed)
        return self.facts.learn(result, interval) if isinstance(result, Instr) and result is not value else result


_LIFTERS = {
    **dict.fromkeys((ops.SMIN, ops.SMAX, ops.UMIN), _Lifter.saturation),
    **dict.fromkeys((ops.ASHR, ops.LSHR), _Lifter.shift),
    ops.TRUNC: _Lifter.wrapped_product,
    ops.ABS: _Lifter.distance,
}


def pair_products(loops: Loops) -> bool:
    """Joins two products of 16-bit values that are added in 32 bits. It runs once the widths are final."""
    changed = False
    for block in loops.innermost:
        for instr in block.body:
            if instr.op is ops.ADD and instr.type is I32:
                first, second = (_short_factors(operand) for operand in instr.operands)
                if first and second:
                    instr.replace_with(Builder.ahead_of(instr).emit(ops.SDOT2, I32, first + second))
                    changed = True
    return changed


def _short_factors(product: Value) -> list[Value] | None:
    if not isinstance(product, Instr) or product.op is not ops.MUL or sum(product.users.values()) != 1:
        return None
    factors: list[Value] = []
    for factor in product.operands:
        if isinstance(factor, ConstInt) and contains(limits(16, True), (factor.signed, factor.signed)):
            factors.append(const_int(I16, factor.signed))
        elif isinstance(factor, Instr) and factor.op is ops.SEXT and factor.operands[0].type is I16:
            factors.append(factor.operands[0])
        else:
            return None
    return factors
