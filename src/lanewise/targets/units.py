"""The vector units, with costs that are typical of the cores which have each."""

from __future__ import annotations

from lanewise.targets.target import VectorUnit

BY_LANE = -1.0  # in a cost table: there is no such instruction, so each lane is taken out and done alone

_ROUNDINGS = ("llvm.floor", "llvm.ceil", "llvm.trunc", "llvm.roundeven")
_EXTREMES_64 = ("llvm.smin.64", "llvm.smax.64", "llvm.umin.64", "llvm.umax.64", "llvm.abs.64")
_CONVERSIONS_64 = ("sitofp.64", "uitofp.64", "fptosi.64", "fptoui.64")
_SHIFTS = ("shl", "lshr", "ashr")


def _all(names: tuple[str, ...], cost: float, suffix: str = "") -> dict[str, float]:
    return {name + suffix: cost for name in names}


# A shift's entry is for an amount that differs between lanes; a conversion's bits are the integer's.
_EVERYWHERE = {
    **_all(("udiv", "sdiv", "urem", "srem", "lw.floor.div", "lw.floor.mod", "frem", "call"), BY_LANE),
    "fdiv.32": 3.5,
    "fdiv.64": 5.0,
    "llvm.sqrt.32": 5.0,
    "llvm.sqrt.64": 8.0,
    **_all(("llvm.minnum", "llvm.maxnum", "llvm.minimum", "llvm.maximum"), 1.5),
    **_all(("llvm.minimumnum", "llvm.maximumnum", "llvm.round", "llvm.fshl", "llvm.fshr"), 2.0),
    **_all(("llvm.ctpop", "llvm.ctlz", "llvm.cttz"), 3.5),
    "fmul": 0.5,
    "fadd": 0.5,
    "fsub": 0.5,
    "llvm.fma": 0.5,
    "llvm.fmuladd": 0.5,
    "mul": 0.5,
    "mul.8": 2.0,
}
_AVX512 = _EVERYWHERE | {"mul.64": 1.5, "llvm.ctlz": 1.0, "icmp": 0.5, "fcmp": 0.5} | _all(_SHIFTS, 2.0, ".8")
_AVX2 = {
    **_EVERYWHERE,
    **_all(_CONVERSIONS_64, BY_LANE),
    **_all(_EXTREMES_64, 1.2),
    **_all(_SHIFTS, 3.5, ".8"),
    **_all(_SHIFTS, 2.5, ".16"),
    "mul.64": 2.5,
    "mul.32": 1.0,
    "ashr.64": 1.5,
    "select": 0.6,
    "uitofp": 1.5,
    "fptoui": 2.0,
}
_SSE4 = _AVX2 | _all(_SHIFTS, 3.0) | {"llvm.fma": BY_LANE, "llvm.fmuladd": 1.0, "icmp.64": 1.0}
_SSE2 = {
    **_SSE4,
    **_all((*_ROUNDINGS, "llvm.round"), BY_LANE),
    **_all(("llvm.smin.32", "llvm.smax.32", "llvm.umin.32", "llvm.umax.32"), 1.3),
    **_all(_EXTREMES_64, 3.5),
    "mul.32": 2.5,
    "select": 1.0,
    "icmp.64": 2.5,
}
_NEON = _EVERYWHERE | _all(_EXTREMES_64, 0.7) | {"mul.64": BY_LANE, "mul.8": 0.5, "llvm.ctpop": 1.0, "llvm.ctlz": 0.5}

NONE = VectorUnit("scalar", 0, 16, frozenset(), {})
SSE2 = VectorUnit("SSE2", 128, 16, frozenset({"sse2"}), _SSE2)
SSE4 = VectorUnit("SSE4.2", 128, 16, SSE2.features | {"ssse3", "sse4.1", "sse4.2", "popcnt"}, _SSE4)
AVX2 = VectorUnit("AVX2", 256, 16, SSE4.features | {"avx", "avx2", "fma"}, _AVX2, masked_bits=32, masked_store=1.5)
EARLY_ZEN = AVX2._replace(masked_store=6.0)  # where a masked store is microcoded
AVX512 = VectorUnit(
    "AVX-512",
    512,
    32,
    AVX2.features | {"avx512f", "avx512vl", "avx512bw", "avx512dq"},
    _AVX512,
    masked_bits=8,
    masked_store=1.0,
    has_mask_registers=True,
)
NEON = VectorUnit("NEON", 128, 32, frozenset({"neon", "fma"}), _NEON, mask_test=2.0)
