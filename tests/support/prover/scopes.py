"""The types at which each rule is proved. The suite takes a few; `python -m support.prover` takes more."""

from support.prover.refinement import REAL_FORMATS, SMALL_FORMATS, prove

E3M2, E4M3, E5M7, E7M17 = SMALL_FORMATS
# As with half, float and double, each has at least 2p + 2 digits for the p digits of the one before.
_LADDER = (E3M2, E5M7, E7M17)


def _mentions(rule, *words):
    return any(word in rule.text for word in words)


def rounds(rule):
    return _mentions(rule, "fadd", "fsub", "fmul", "fdiv", "fma(", "fma.", "sqrt")


def _is_nonlinear(rule):
    return _mentions(rule, "mul", "div", "rem", "_mod")


def _ladder_for(rule):
    return _LADDER[: 1 + _mentions(rule, "fpext", "fptrunc") + _mentions(rule, "fpext(fpext")]


def prove_quickly(rule):
    return prove(rule, (1, 3, 4) if _is_nonlinear(rule) or _mentions(rule, "fp") else (1, 8, 32), _ladder_for(rule))


def prove_thoroughly(rule):
    """z3 can't multiply or divide unknowns at full width in any useful time, so those rules stay at small ones."""
    widths = (1, 2, 3, 5, 7) if _is_nonlinear(rule) else (1, 2, 3, 8, 16, 32, 64)
    formats = REAL_FORMATS
    if rounds(rule):
        formats = _ladder_for(rule) if _mentions(rule, "fpext") else (E3M2, E4M3)
    return prove(rule, widths, formats, seconds=600)
