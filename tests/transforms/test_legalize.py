"""Each op, at odd and wide widths, means the same before and after it is legalized."""

import math
import random

import pytest

from lanewise.gpu.parts import cut, joined, packed
from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.instructions import Function, Module
from lanewise.ir.predicates import INTEGER
from lanewise.ir.types import DOUBLE, FLOAT, I1, I64, FloatType, IntType, integer
from lanewise.ir.values import FALSE, Argument, const_float, const_int
from lanewise.ir.verifier import verify
from lanewise.numeric.bits import mask
from lanewise.semantics.evaluation import UndefinedBehaviour
from lanewise.semantics.interpreter import interpret
from lanewise.transforms.legalize.driver import legalize

WIDTHS = (1, 5, 24, 64, 72, 128, 192)
BINARY = (
    *(ops.ADD, ops.SUB, ops.MUL, ops.UDIV, ops.SDIV, ops.UREM, ops.SREM, ops.SHL, ops.LSHR, ops.ASHR, ops.XOR),
    *(ops.SMIN, ops.UMAX, ops.SADD_SAT, ops.SSUB_SAT, ops.UADD_SAT, ops.USUB_SAT, ops.SSHL_SAT, ops.USHL_SAT),
)
FLOATS = (0.0, -0.0, 0.5, 0.49999997, -2.5, 3.0, 0.1, -7e-41, 5e-324, 1e15, -(2.0**70), 3e38, math.inf, math.nan)


def sample(rng, type):
    if isinstance(type, FloatType):
        return const_float(type, rng.choice(FLOATS)).pattern
    size = rng.randrange(type.bits)
    halfway = ((1 << 24) + 1) << size >> 24  # between two float32s
    choices = (size, size, rng.getrandbits(type.bits), rng.getrandbits(size), -(1 << size), halfway, halfway + 1)
    return rng.choice(choices) & mask(type.bits)


def defined(types, make):
    """A function from words to words."""
    words = [[Argument(I64) for _ in range(0, type.bits, 64)] for type in types]
    function = Module().add(Function("f", I64, [word for each in words for word in each]))
    code = Builder(function.add_block())
    result = make(code, *(joined(code, each, type) for each, type in zip(words, types, strict=True)))
    if isinstance(result.type, FloatType):
        result = code.select(code.fcmp("ord", result, result), result, const_float(result.type, 12345))
    function.return_type = code.ret(packed(code, cut(code, result, I64))).operands[0].type
    return function


def check(types, make, samples=8):
    original, legal, rng = defined(types, make), defined(types, make), random.Random(0)
    legalize(legal)
    verify(legal)
    assert {each.type.bits for each in legal.instructions() if isinstance(each.type, IntType)} <= {1, 8, 16, 32, 64}
    for _ in range(samples):
        numbers = [(sample(rng, type), type.bits) for type in types]
        words = [number >> start & mask(64) for number, bits in numbers for start in range(0, bits, 64)]
        try:
            expected = interpret(original, *words)
        except UndefinedBehaviour:
            continue
        assert None in expected or interpret(legal, *words) == expected, numbers


@pytest.mark.parametrize("width", WIDTHS)
def test_integers(width):
    type = integer(width)
    for op in BINARY:
        check([type] * 2, lambda code, a, b, op=op: code.apply(op, a, b), samples=2 if op.may_trap else 8)
    for op in (ops.ABS, ops.CTLZ, ops.CTTZ):
        check([type], lambda code, a, op=op: code.apply(op, a, FALSE))
    for op in (ops.FSHL, ops.FSHR):
        check([type] * 2, lambda code, a, b, op=op: code.apply(op, a, b, const_int(type, 67)))
    for predicate in INTEGER:
        check([type] * 2, lambda code, a, b, predicate=predicate: code.icmp(predicate, a, b))
    for other in (I1, integer(33), integer(130)):
        check([type], lambda code, a, other=other: code.resize(a, other, signed=True))


@pytest.mark.parametrize("type", [FLOAT, DOUBLE], ids=str)
def test_floats(type):
    for op in (ops.FREM, ops.COPYSIGN, ops.MINIMUM, ops.MAXIMUM, ops.MINIMUMNUM, ops.MAXIMUMNUM):
        check([type] * 2, lambda code, a, b, op=op: code.apply(op, a, b), samples=100)
    check([type], lambda code, a: code.apply(ops.ROUND, a), samples=40)
    for whole in map(integer, (1, 24, 72, 192)):
        for to_float, to_integer in ((ops.SITOFP, ops.FPTOSI), (ops.UITOFP, ops.FPTOUI)):
            check([whole], lambda code, a, op=to_float: code.cast(op, a, type), samples=15)
            check([type], lambda code, a, op=to_integer, whole=whole: code.cast(op, a, whole), samples=20)
