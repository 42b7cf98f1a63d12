"""The vector idioms that LLVM doesn't find by itself on AArch64. It does pick sqadd, sqxtn, smlal and urhadd."""

from __future__ import annotations

from lanewise.fixed.registers import call_by_registers, is_doubling
from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.instructions import Instr
from lanewise.ir.values import Value
from lanewise.targets.target import Target


def select(builder: Builder, instr: Instr, target: Target) -> Value | None:
    bits = instr.type.bits
    if bits not in (16, 32) or "neon" not in target.features:
        return None
    if instr.op is ops.SMUL_ROUND_SAT:
        name = "sqrdmulh"
    elif is_doubling(instr):
        name = "sqdmulh"
    else:
        return None
    register = 128 if bits * instr.type.lanes > 64 else 64
    intrinsic = f"llvm.aarch64.neon.{name}.v{register // bits}i{bits}"
    return call_by_registers(builder, intrinsic, register, instr.type, instr.operands[:2])
