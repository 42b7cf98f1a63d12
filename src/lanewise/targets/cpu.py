"""From a triple, a processor model and LLVM's feature list to a Target."""

from __future__ import annotations

from functools import cache

from lanewise.targets import units
from lanewise.targets.target import Target

# The x86-64 models that have each unit, best unit first.
_X86_MODELS = (
    (
        units.AVX512,
        "x86-64-v4 skx skylake-avx512 cascadelake cooperlake cannonlake icelake-client icelake-server tigerlake "
        "rocketlake sapphirerapids emeraldrapids graniterapids graniterapids-d diamondrapids novalake znver4 znver5",
    ),
    (
        units.AVX2,
        "x86-64-v3 haswell core-avx2 broadwell skylake alderlake raptorlake meteorlake arrowlake arrowlake-s "
        "lunarlake pantherlake wildcatlake gracemont sierraforest grandridge clearwaterforest knl knm bdver4 "
        "znver1 znver2 znver3",
    ),
    (
        units.SSE4,
        "x86-64-v2 nehalem corei7 westmere sandybridge corei7-avx ivybridge core-avx-i silvermont slm goldmont "
        "goldmont-plus tremont bdver1 bdver2 bdver3 btver2",
    ),
    (units.SSE2, "x86-64 generic nocona core2 penryn atom bonnell k8 opteron athlon64 amdfam10 barcelona btver1"),
)


def x86_models() -> list[str]:
    return [model for _, models in _X86_MODELS for model in models.split()]


@cache
def target_for(triple: str, cpu: str = "", features: str = "") -> Target:
    """`features` is LLVM's list, such as "+avx2,-avx512f"; it overrides what the model implies."""
    listed = features.split(",")
    enabled = frozenset(feature[1:] for feature in listed if feature.startswith("+"))
    disabled = frozenset(feature[1:] for feature in listed if feature.startswith("-"))
    architecture = triple.partition("-")[0]
    if architecture in ("aarch64", "arm64"):
        return Target("aarch64", units.NEON, enabled)
    if architecture not in ("x86_64", "amd64", "i386", "i686"):
        return Target(architecture, units.NONE, enabled)
    implied = next((unit for unit, models in _X86_MODELS if cpu in models.split()), units.SSE2).features
    present = (implied | enabled) - disabled
    unit = next((unit for unit, _ in _X86_MODELS if unit.features <= present), units.SSE2)
    return Target("x86", units.EARLY_ZEN if unit is units.AVX2 and cpu.startswith("znver") else unit, present)
