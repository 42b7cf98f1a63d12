"""Guesses at a branch's outcome from the form of its condition, as LLVM 22 makes them."""

from __future__ import annotations

from lanewise.analysis.loops import Loop
from lanewise.ir import ops
from lanewise.ir.instructions import Block, Instr
from lanewise.ir.types import PointerType
from lanewise.ir.values import FALSE, TRUE, Constant, ConstInt, Value
from lanewise.numeric.bits import is_power_of_two

# Weights of the true and the false edge.
_Guess = tuple[int, int]
_OFTEN = (20, 12)
_SELDOM = (12, 20)
_EQUALITY = {"eq": _SELDOM, "ne": _OFTEN}

# Zero, negative numbers and -1 tend to stand for failure. `x <= 0` is spelled `x < 1`, and `x >= 0` is `x > -1`.
_AGAINST_CONSTANT = {
    0: _EQUALITY | {"slt": _SELDOM, "sgt": _OFTEN},
    1: {"slt": _SELDOM},
    -1: _EQUALITY | {"sgt": _OFTEN},
}
_FLOAT = {
    "oeq": _OFTEN,  # LLVM counts only `ueq` as true for equal operands, since either might be a NaN
    "ueq": _SELDOM,
    "one": _OFTEN,
    "une": _OFTEN,
    "ord": (2**20 - 1, 1),
    "uno": (1, 2**20 - 1),
}

_STRING_COMPARISONS = ("strcmp", "strncmp", "strcasecmp", "strncasecmp", "memcmp", "bcmp")

_BINARY = (
    *(ops.ADD, ops.SUB, ops.MUL, ops.UDIV, ops.SDIV, ops.UREM, ops.SREM),
    *(ops.SHL, ops.LSHR, ops.ASHR, ops.AND, ops.OR, ops.XOR),
    *(ops.FADD, ops.FSUB, ops.FMUL, ops.FDIV, ops.FREM),
)


def guess_outcome(condition: Value) -> _Guess | None:
    """Weights for true and false, if the condition is a comparison of a telling kind."""
    if not isinstance(condition, Instr):
        return None
    if condition.op is ops.FCMP:
        return _FLOAT.get(condition.attr)
    if condition.op is not ops.ICMP:
        return None
    left, right = condition.operands
    if isinstance(left.type, PointerType):
        return _EQUALITY.get(condition.attr)
    constant = _integer_constant(right)
    if constant is None or _is_one_bit(left):
        return None
    if _compares_strings(left):
        return _EQUALITY.get(condition.attr)
    number = 1 if constant is TRUE else constant.signed
    return _AGAINST_CONSTANT.get(number, {}).get(condition.attr)


def self_defeating_targets(branch: Instr, loop: Loop) -> list[Block]:
    """The targets that can't be taken twice running, such as the body of `if n >= limit: n = 0`."""
    if branch.op is not ops.BRANCH:
        return []
    phi, steps = _trace_to_phi(branch.operands[0], loop)
    if phi is None:
        return []
    if_true, if_false = branch.targets
    defeating = []
    for constant, source in _incoming_constants(phi, loop):
        if source in branch.targets:
            outcome = _evaluate(steps, constant)
            if (source is if_true and outcome is FALSE) or (source is if_false and outcome is TRUE):
                defeating.append(source)
    return defeating


def _integer_constant(value: Value) -> ConstInt | None:
    """Looks through the bitcast with which LLVM hoists a large constant."""
    if isinstance(value, Instr) and value.op is ops.BITCAST:
        value = value.operands[0]
    return value if isinstance(value, ConstInt) else None


def _is_one_bit(value: Value) -> bool:
    if not (isinstance(value, Instr) and value.op is ops.AND):
        return False
    mask = _integer_constant(value.operands[1])
    return mask is not None and is_power_of_two(mask.unsigned)


def _compares_strings(value: Value) -> bool:
    callee = value.callee if isinstance(value, Instr) else None
    return callee is not None and callee.name in _STRING_COMPARISONS


def _trace_to_phi(condition: Value, loop: Loop) -> tuple[Instr | None, list[Instr]]:
    """The phi of `loop` from which a comparison follows by steps with a constant, and those steps, last first."""
    if not (isinstance(condition, Instr) and condition.op in (ops.ICMP, ops.FCMP)):
        return None, []
    steps = []
    step = condition
    while isinstance(step.operands[1], Constant):
        steps.append(step)
        source = step.operands[0]
        if not (isinstance(source, Instr) and loop.defines(source)):
            break
        if source.op is ops.PHI:
            return source, steps
        if source.op not in _BINARY:
            break
        step = source
    return None, []


def _incoming_constants(phi: Instr, loop: Loop) -> list[tuple[Constant, Block]]:
    """The constants that reach `phi` from inside the loop, directly or through other phis, and where from."""
    constants = []
    seen = {phi}
    pending = [phi]
    while pending:
        join = pending.pop()
        for value, source in zip(join.operands, join.targets, strict=True):
            if source not in loop.blocks:
                continue
            if isinstance(value, Constant):
                constants.append((value, source))
            elif isinstance(value, Instr) and value.op is ops.PHI and value not in seen:
                seen.add(value)
                pending.append(value)
    return constants


def _evaluate(steps: list[Instr], start: Constant) -> Constant | None:
    from lanewise.semantics.folder import fold

    value: Constant | None = start
    for step in reversed(steps):
        value = value and fold(step.op, step.type, (value, step.operands[1]), attr=step.attr)
    return value
