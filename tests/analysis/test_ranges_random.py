"""Whatever the analyses claim of a random function is put into it as checks, which must never fail."""

import random
from itertools import product

import pytest
from support.random_ir import behaviour, random_function

from lanewise.analysis.intervals import has_rule, result_interval
from lanewise.analysis.ranges import Ranges
from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.dominators import Dominators
from lanewise.ir.instructions import Instr, Site
from lanewise.ir.predicates import INTEGER
from lanewise.ir.types import I8, I64, integer
from lanewise.ir.values import Argument, ConstInt, const_int
from lanewise.semantics.folder import fold
from lanewise.transforms.simplifycfg import simplify_cfg

UNSOUND = Site("Unsound", "")
I4 = integer(4)


def claims(function, choose):
    ranges, dominators = Ranges(function), Dominators(function)
    known = {}
    for block in dominators.order:
        inherited = known.get(dominators.parent.get(block), function.arguments)
        values = known[block] = [value for value in (*inherited, *block.instructions) if value.type in (I8, I64)]
        place = block.terminator
        for value in dict.fromkeys([*block.phis, *choose.choices(values, k=5)]):
            if value.type in (I8, I64):
                low, high = ranges.of(value, place)
                yield place, "sge", value, const_int(value.type, low)
                yield place, "sle", value, const_int(value.type, high)
                other = choose.choice([other for other in values if other.type is value.type])
                for predicate in choose.sample(INTEGER, 4):
                    if ranges.proves(predicate, value, other, place):
                        yield place, predicate, value, other


def check_claims(seed):
    function = random_function(seed)
    if seed % 2:
        simplify_cfg(function)
    for place, predicate, left, right in list(claims(function, random.Random(seed))):
        builder = Builder.ahead_of(place)
        builder.check(builder.icmp(predicate, left, right), UNSOUND)
    outcomes = [behaviour(function, seed + run) for run in range(3)]
    assert not any(outcome and outcome[0] == "Unsound" for outcome in outcomes), f"seed {seed}"


def test_claims_hold_at_run_time():
    for seed in range(80):
        check_claims(seed)


BINARY = [op for op in ops.OPS.values() if has_rule(op) and not op.is_cast and op not in ops.IMMEDIATE_OPERAND]


@pytest.mark.parametrize("op", [op for op in BINARY if op is not ops.CTPOP], ids=str)
def test_intervals_hold_every_result(op):
    results = {(a, b): fold(op, I4, [const_int(I4, a), const_int(I4, b)]) for a, b in product(range(-8, 8), repeat=2)}
    instr = Instr(op, I4, [Argument(I4), Argument(I4)])
    choose = random.Random(0)
    for _ in range(200):
        first, second = (tuple(sorted(choose.choices(range(-8, 8), k=2))) for _ in range(2))
        (low, high), _ = result_interval(instr, [first, second])
        for operands in product(range(first[0], first[1] + 1), range(second[0], second[1] + 1)):
            result = results[operands]
            assert not isinstance(result, ConstInt) or low <= result.signed <= high, (first, second, operands)
