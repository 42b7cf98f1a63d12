"""What the optimizer knows of a processor."""

from __future__ import annotations

from typing import NamedTuple

from lanewise.ir.types import Type


class VectorUnit(NamedTuple):
    """One level of a vector instruction set. Costs are in cycles, at full throughput."""

    name: str
    bits: int  # of a register; 0 if there is none
    registers: int
    features: frozenset[str]  # that the level implies, by LLVM's names
    costs: dict[str, float]  # of an op on one register, by "name" or "name.bits", where it isn't a simple op
    masked_bits: int = 0  # the narrowest element that a masked load or store takes; 0 if there are none
    masked_store: float = 0.0  # for one register
    mask_test: float = 1.0  # to branch on the lanes of a comparison
    has_mask_registers: bool = False


class Target:
    __slots__ = ("architecture", "features", "has_fma", "unit", "vector_bits")

    def __init__(self, architecture: str, unit: VectorUnit, features: frozenset[str]) -> None:
        self.architecture = architecture  # "x86", "aarch64", or the triple's first part
        self.unit = unit
        self.features = unit.features | features
        self.vector_bits = unit.bits
        self.has_fma = "fma" in self.features

    def registers_for(self, scalar: Type, lanes: int) -> int:
        bits = max(8, 1 << (scalar.bits - 1).bit_length())
        return -(-bits * lanes // self.vector_bits) if self.vector_bits else lanes

    def can_mask(self, scalar: Type) -> bool:
        """Whether one instruction loads or stores some lanes of this type and leaves the others alone."""
        return 0 < self.unit.masked_bits <= scalar.bits <= 64

    def can_pack(self, scalar: Type) -> bool:
        """Whether a few instructions move the chosen lanes of a register to its front."""
        return self.can_mask(scalar) and (scalar.bits >= 32 or "avx512vbmi2" in self.features)
