"""The vector idioms that LLVM doesn't find by itself on x86. It does pick paddsw, packss, pmulhw and pavgb."""

from __future__ import annotations

from collections.abc import Sequence

from lanewise.fixed.registers import call_by_registers, is_doubling
from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.instructions import Instr
from lanewise.ir.types import I16, I32, I64, Type, vector
from lanewise.ir.values import ConstInt, Value, const_int, zero
from lanewise.targets.target import Target


def select(builder: Builder, instr: Instr, target: Target) -> Value | None:
    op, operands = instr.op, instr.operands
    if "sse2" not in target.features:
        return None
    if op is ops.SUM_ABS_DIFF:
        return _call(builder, target, "sse2", "psad.bw", instr.type, operands)
    if instr.type.scalar is I32 and "sse4.1" in target.features and (op is ops.SMUL_ROUND_SAT or is_doubling(instr)):
        return _long_product(builder, instr)
    if operands[0].type.scalar is not I16:
        return None
    if op is ops.SDOT_PAIRS:
        return _call(builder, target, "sse2", "pmadd.wd", instr.type, operands)
    if op is ops.SDOT2:
        a, b, c, d = operands
        pairs = _interleave(builder, a, c), _interleave(builder, b, d)
        return _call(builder, target, "sse2", "pmadd.wd", instr.type, pairs)
    if op is ops.SMUL_ROUND_SAT and "ssse3" in target.features:
        return _rounded_product(builder, target, instr)
    if op in (ops.SMUL_FIX, ops.SMUL_FIX_SAT):
        return _floored_product(builder, instr)
    return None


def _call(builder: Builder, target: Target, oldest: str, name: str, result: Type, operands: Sequence[Value]) -> Value:
    """An instruction that came with the instruction set `oldest`, in the widest registers that the vector fills."""
    bits = min(target.vector_bits, result.bits * result.lanes)
    if bits >= 512:
        return call_by_registers(builder, f"llvm.x86.avx512.{_AVX512_NAMES[name]}.512", 512, result, operands)
    if bits >= 256:
        return call_by_registers(builder, f"llvm.x86.avx2.{name}", 256, result, operands)
    suffix = ".128" if oldest == "ssse3" else ""  # the name without it is MMX's
    return call_by_registers(builder, f"llvm.x86.{oldest}.{name}{suffix}", 128, result, operands)


_AVX512_NAMES = {"psad.bw": "psad.bw", "pmadd.wd": "pmaddw.d", "pmul.hr.sw": "pmul.hr.sw"}


def _interleave(builder: Builder, even: Value, odd: Value) -> Value:
    lanes = even.type.lanes
    return builder.shuffle(even, odd, [lane + side for lane in range(lanes) for side in (0, lanes)])


def _rounded_product(builder: Builder, target: Target, instr: Instr) -> Value:
    product = _call(builder, target, "ssse3", "pmul.hr.sw", instr.type, instr.operands)
    if any(isinstance(operand, ConstInt) and operand.signed != -0x8000 for operand in instr.operands):
        return product
    # pmulhrsw gives -32768 only where -1 * -1 overflows. Negating twice, the second time with saturation, mends that.
    nothing = zero(instr.type)
    return builder.apply(ops.SSUB_SAT, nothing, builder.apply(ops.SUB, nothing, product))


def _long_product(builder: Builder, instr: Instr) -> Value | None:
    """pmuldq multiplies every other lane, so two of them give all the Q31 products with no lane moved far."""
    type = instr.type
    if type.lanes % 2:
        return None
    pairs = vector(I64, type.lanes // 2)
    half, rounding = const_int(pairs, 32), const_int(pairs, 1 << 30 if instr.op is ops.SMUL_ROUND_SAT else 0)
    odd = [builder.cast(ops.BITCAST, operand, pairs) for operand in instr.operands[:2]]
    even = [builder.apply(ops.SHL, operand, half) for operand in odd]
    parts = []
    for factors, op, count in ((even, ops.LSHR, 31), (odd, ops.SHL, 1)):
        product = builder.apply(ops.MUL, *(builder.apply(ops.ASHR, factor, half) for factor in factors))
        placed = builder.apply(op, builder.apply(ops.ADD, product, rounding), const_int(pairs, count))
        parts.append(builder.cast(ops.BITCAST, placed, type))
    wrapped = builder.shuffle(parts[0], parts[1], [lane + lane % 2 * type.lanes for lane in range(type.lanes)])
    least, greatest = const_int(type, -(1 << 31)), const_int(type, (1 << 31) - 1)
    return builder.select(builder.icmp("eq", wrapped, least), greatest, wrapped)  # only -1 * -1 gives the least


def _floored_product(builder: Builder, instr: Instr) -> Value | None:
    """Joins the two halves of the product, so that it never leaves 16-bit lanes."""
    a, b, scale = instr.operands
    saturates = instr.op is ops.SMUL_FIX_SAT
    if not isinstance(scale, ConstInt) or not (15 if saturates else 1) <= scale.signed <= 15:
        return None
    type, wide = instr.type, instr.type.with_scalar(I32)
    product = builder.apply(ops.MUL, builder.resize(a, wide, True), builder.resize(b, wide, True))
    high = builder.resize(builder.apply(ops.LSHR, product, const_int(wide, 16)), type, True)
    low = builder.apply(ops.LSHR, builder.apply(ops.MUL, a, b), const_int(type, scale.signed))
    if saturates:
        return builder.apply(ops.OR, builder.apply(ops.SADD_SAT, high, high), low)
    return builder.apply(ops.OR, builder.apply(ops.SHL, high, const_int(type, 16 - scale.signed)), low)
