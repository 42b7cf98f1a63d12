"""The types at which each rule is proved. The suite takes a few; `python -m support.prover` takes more."""

from support.prover.refinement import REAL_FORMATS, SMALL_FORMATS, prove

_NONLINEAR = ("mul", "div", "rem", "_mod")
_ROUNDING = ("fadd", "fsub", "fmul", "fdiv", "fma(", "fma.", "sqrt")


def rounds(rule):
    return any(name in rule.text for name in _ROUNDING)


def prove_quickly(rule):
    pattern = rule.text.partition(" -> ")[0]
    resizes = pattern.startswith("fpext(fpext") + ("fpext" in pattern or "fptrunc" in pattern)
    widths = (1, 3, 4) if _is_nonlinear(rule) or "fp" in pattern else (1, 8, 32)
    return prove(rule, widths, list(SMALL_FORMATS)[: 1 + resizes])


def prove_thoroughly(rule):
    """z3 can't divide or multiply unknowns at full width in any useful time, so those rules stay at small ones."""
    widths = (1, 2, 3, 5, 7) if _is_nonlinear(rule) else (1, 2, 3, 8, 16, 32, 64)
    return prove(rule, widths, list(SMALL_FORMATS)[:2] if rounds(rule) else REAL_FORMATS, seconds=600)


def _is_nonlinear(rule):
    return any(name in rule.text for name in _NONLINEAR)
