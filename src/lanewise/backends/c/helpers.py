"""The small functions that generated C defines for itself, and the headers that it needs."""

from __future__ import annotations

from collections.abc import Container
from string import Template

from lanewise.backends.c.expressions import CType, c_integer

# $T is the type that a helper is for. Each has its result, its parameters and its body.
_DEFINITIONS = {
    "min": ("$T", "$T a, $T b", "return a < b ? a : b;"),
    "max": ("$T", "$T a, $T b", "return a > b ? a : b;"),
    "clamp": ("$T", "$T x, $T low, $T high", "return x < low ? low : x > high ? high : x;"),
    "wrap": ("$T", "$T x, int bits", "return ($T)(($U)x << ($BITS - bits)) >> ($BITS - bits);"),
    "abs": ("$U", "$T x", "return x < 0 ? 0u - ($U)x : ($U)x;"),
    "add_overflows": ("bool", "$T a, $T b", "return b < 0 ? a < $MIN - b : a > $MAX - b;"),
    "sub_overflows": ("bool", "$T a, $T b", "return b < 0 ? a > $MAX + b : a < $MIN + b;"),
    "mul_overflows": (
        "bool",
        "$T a, $T b",
        "if (a == 0 || b == 0) return false;\n"
        "if ((a < 0) == (b < 0)) return a < 0 ? a < $MAX / b : a > $MAX / b;\n"
        "return a < 0 ? a < $MIN / b : b < $MIN / a;",
    ),
    "to": ("$T", "double x", "return x > $BELOW && x < $ABOVE ? ($T)x : 0; /* out of range, any value will do */"),
    "bits_of": ("$U", "$T x", "union { $T number; $U bits; } both = {x};\nreturn both.bits;"),
    "from_bits": ("$T", "$U bits", "union { $U bits; $T number; } both = {bits};\nreturn both.number;"),
}


class Support:
    """Collects what a function's text refers to."""

    def __init__(self) -> None:
        self.math_names: dict[str, None] = {}
        self._definitions: dict[str, str] = {}

    def math(self, name: str) -> str:
        self.math_names[name] = None
        return name

    def helper(self, purpose: str, ctype: CType) -> str:
        name = f"lw_{purpose}_{ctype.name.removesuffix('_t')}"
        low, high = ctype.bounds
        facts = {
            "T": ctype.name,
            "U": c_integer(ctype.bits, False).name,
            "BITS": str(ctype.bits),
            "MIN": f"INT{ctype.bits}_MIN",
            "MAX": f"INT{ctype.bits}_MAX",
            "BELOW": repr(float(low - 1)) if float(low - 1) < low else f"{low * (1 + 2.0**-52)!r}",
            "ABOVE": repr(float(high + 1)),
        }
        result, parameters, body = (Template(text).substitute(facts) for text in _DEFINITIONS[purpose])
        lines = [
            f"static inline {result} {name}({parameters})",
            "{",
            *(f"    {line}" for line in body.split("\n")),
            "}",
        ]
        self._definitions[name] = "\n".join(lines)
        return name

    def definitions(self, used: Container[str]) -> list[str]:
        return [definition for name, definition in sorted(self._definitions.items()) if name in used]
