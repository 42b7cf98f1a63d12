"""The folder: poison, undefined behaviour, checks, vectors, and our own ops against Python's arithmetic."""

import itertools

import pytest

from lanewise.ir import flags, ops
from lanewise.ir.types import DOUBLE, FLOAT, I1, I8, I16, I32, I64, PTR, integer, struct, vector
from lanewise.ir.values import (
    FALSE,
    TRUE,
    Argument,
    GlobalVariable,
    const_aggregate,
    const_float,
    const_int,
    null,
    poison,
    undef,
)
from lanewise.semantics.folder import fold

I4 = integer(4)
INF, NAN = float("inf"), float("nan")


def ints(type, *values):
    return [const_int(type, value) for value in values]


def lanes(type, *values):
    elements = tuple(poison(type) if value is None else const_int(type, value) for value in values)
    return const_aggregate(vector(type, len(values)), elements)


@pytest.mark.parametrize(
    ("op", "flag", "kept", "broken"),
    [
        (ops.ADD, flags.NSW, (126, 1), (127, 1)),
        (ops.ADD, flags.NUW, (254, 1), (255, 1)),
        (ops.SUB, flags.NSW, (-1, -128), (0, -128)),
        (ops.SUB, flags.NUW, (1, 1), (0, 1)),
        (ops.MUL, flags.NSW, (-64, 2), (64, 2)),
        (ops.SHL, flags.NSW, (-1, 7), (1, 7)),
        (ops.SHL, flags.NUW, (1, 7), (2, 7)),
        (ops.SHL, 0, (1, 7), (1, 8)),
        (ops.ASHR, flags.EXACT, (-4, 2), (-6, 2)),
        (ops.SDIV, flags.EXACT, (-6, 3), (-7, 3)),
        (ops.OR, flags.DISJOINT, (1, 2), (3, 2)),
    ],
)
def test_a_broken_promise_gives_poison(op, flag, kept, broken):
    assert fold(op, I8, ints(I8, *kept), flag) is fold(op, I8, ints(I8, *kept)) is not poison(I8)
    assert fold(op, I8, ints(I8, *broken), flag) is poison(I8)


def test_casts_and_floats_keep_their_promises_too():
    assert fold(ops.TRUNC, I8, ints(I16, 128), flags.NSW) is poison(I8)
    assert fold(ops.TRUNC, I8, ints(I16, 128), flags.NUW) is const_int(I8, 128)
    assert fold(ops.ZEXT, I16, ints(I8, -1), flags.NNEG) is poison(I16)
    assert fold(ops.ICMP, I1, ints(I8, -1, 1), flags.SAMESIGN, "slt") is poison(I1)
    assert fold(ops.ABS, I8, [const_int(I8, -128), TRUE]) is poison(I8)
    assert fold(ops.FPTOSI, I8, [const_float(FLOAT, -128.9)]) is const_int(I8, -128)
    assert (
        fold(ops.FPTOSI, I8, [const_float(FLOAT, 128)]) is fold(ops.FPTOSI, I8, [const_float(FLOAT, NAN)]) is poison(I8)
    )
    assert fold(ops.FMUL, FLOAT, [const_float(FLOAT, 1e30)] * 2, flags.NINF) is poison(FLOAT)
    assert fold(ops.FSUB, FLOAT, [const_float(FLOAT, INF)] * 2, flags.NNAN) is poison(FLOAT)


def test_select_and_freeze_stop_poison():
    one = const_int(I8, 1)
    assert fold(ops.SELECT, I8, [TRUE, one, poison(I8)]) is one
    assert fold(ops.SELECT, I8, [poison(I1), one, one]) is poison(I8)
    assert fold(ops.FREEZE, vector(I8, 2), [lanes(I8, 5, None)]) is lanes(I8, 5, 0)


@pytest.mark.parametrize(
    ("op", "operands"),
    [
        (ops.UDIV, ints(I8, 1, 0)),
        (ops.SREM, ints(I8, -128, -1)),
        (ops.FLOOR_DIV, ints(I8, -128, -1)),
        (ops.SDIV, [const_int(I8, 1), undef(I8)]),
        (ops.ADD_CHECKED, ints(I8, 127, 1)),
        (ops.SUBSCRIPT, ints(I8, 3, 3)),
        (ops.SUBSCRIPT, ints(I8, -4, 3)),
        (ops.ADD, [const_int(I8, 1), Argument(I8)]),
        (ops.PTRTOINT, [GlobalVariable("g", I8, None, False)]),
        (ops.LOAD, [null()]),
    ],
)
def test_what_traps_raises_or_is_unknown_is_not_folded(op, operands):
    assert fold(op, I8, operands) is None


def test_checks_that_pass_fold():
    assert fold(ops.MUL_CHECKED, I8, ints(I8, -64, 2)) is const_int(I8, -128)
    assert fold(ops.SUBSCRIPT, I64, ints(I64, -3, 3)) is const_int(I64, 0)


def test_vectors_and_aggregates():
    pair = vector(I8, 2)
    assert fold(ops.ADD, pair, [lanes(I8, 1, None), const_int(pair, 2)]) is lanes(I8, 3, None)
    assert fold(ops.SHUFFLEVECTOR, vector(I8, 3), [lanes(I8, 1, 2), lanes(I8, 3, 4)], 0, (3, -1, 0)) is lanes(
        I8, 4, None, 1
    )
    assert fold(ops.EXTRACTELEMENT, I8, [lanes(I8, 1, 2), const_int(I32, 2)]) is poison(I8)
    assert fold(ops.REDUCE_SMIN, I8, [lanes(I8, 3, -7, 5)]) is const_int(I8, -7)
    assert fold(ops.ABS, pair, [lanes(I8, -3, 4), FALSE]) is lanes(I8, 3, 4)
    assert fold(ops.BITCAST, I64, [const_float(DOUBLE, -0.0)]) is const_int(I64, 1 << 63)
    assert fold(ops.ICMP, I1, [null(), null()], 0, "eq") is TRUE
    assert fold(ops.INTTOPTR, PTR, ints(I64, 8)) is None
    flagged = struct((I8, I1), False)
    assert fold(ops.SADD_OVERFLOW, flagged, ints(I8, 127, 1)) is const_aggregate(flagged, (const_int(I8, -128), TRUE))


@pytest.mark.parametrize(
    ("op", "values", "expected"),
    [
        (ops.FLOOR_DIV, range(-7, 8), lambda a, b: a // b),
        (ops.FLOOR_MOD, range(-7, 8), lambda a, b: a % b),
        (ops.SMUL_HIGH, range(-8, 8), lambda a, b: a * b // 16),
        (ops.UMUL_HIGH, range(16), lambda a, b: a * b // 16),
        (ops.SMUL_ROUND_SAT, range(-8, 8), lambda a, b: min(int((a * b / 8 + 0.5) // 1), 7)),
        (ops.UAVG_ROUND, range(16), lambda a, b: -(-(a + b) // 2)),
        (ops.SABS_DIFF, range(-8, 8), lambda a, b: abs(a - b)),
        (ops.UABS_DIFF, range(16), lambda a, b: abs(a - b)),
    ],
)
def test_our_own_ops_on_every_four_bit_pair(op, values, expected):
    for a, b in itertools.product(values, repeat=2):
        if b or not op.may_trap:
            assert fold(op, I4, ints(I4, a, b)) is const_int(I4, expected(a, b))


def test_our_own_ops_that_change_width():
    assert fold(ops.TRUNC_SSAT, vector(I8, 3), [lanes(I16, -300, 5, 300)]) is lanes(I8, -128, 5, 127)
    assert fold(ops.TRUNC_USAT, vector(I8, 3), [lanes(I16, -300, 200, 300)]) is lanes(I8, 0, 200, 255)
    a, b = lanes(I16, -32768, -32768, 2, 3), lanes(I16, -32768, -32768, -5, 7)
    assert fold(ops.SDOT_PAIRS, vector(I32, 2), [a, b]) is lanes(I32, -(2**31), 11)
    bytes_, zeros = lanes(I8, *range(248, 256)), const_int(vector(I8, 8), 0)
    assert fold(ops.SUM_ABS_DIFF, vector(I64, 1), [zeros, bytes_]) is lanes(I64, sum(range(248, 256)))
