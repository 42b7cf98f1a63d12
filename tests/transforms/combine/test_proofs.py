"""z3 proves every rule, and what the combiner assumes of ops; and it refutes rules that are wrong."""

import pytest
from support.prover.refinement import REAL_FORMATS, Refuted, Unproved, prove
from support.prover.scopes import prove_quickly

from lanewise.ir import ops, predicates
from lanewise.semantics.meanings import find_meaning
from lanewise.transforms.combine import float_guards
from lanewise.transforms.combine.rulebook import Rule, standard_rules

RULES = standard_rules().all_rules()
ROOTS = sorted({rule.patterns[0].name for rule in RULES})


@pytest.mark.parametrize("root", ROOTS)
def test_every_rule_is_a_refinement(root):
    assert all(prove_quickly(rule) for rule in RULES if rule.patterns[0].name == root)


def test_operands_that_the_matcher_exchanges_may_be_exchanged():
    named = {name.lower(): op for name, op in vars(ops).items() if isinstance(op, ops.Op) and find_meaning(op)}
    rest = {"fma": ", z", "fmuladd": ", z", "sdot2": None}
    laws = [f"icmp.{p}(x, y) -> icmp.{predicates.swapped(p)}(y, x)" for p in predicates.INTEGER]
    laws += [f"fcmp.{p}(x, y) -> fcmp.{predicates.swapped(p)}(y, x)" for p in predicates.FLOAT]
    for name, op in named.items():
        more = rest.get(name, ", S" if op in ops.IMMEDIATE_OPERAND else "")
        if op.commutative and more is not None:
            laws.append(f"{name}(x, y{more}) -> {name}(y, x{more})")
    assert all(prove_quickly(Rule(law)) for law in laws)


def test_each_step_of_the_sign_analysis_holds():
    names = {op: name.lower() for name, op in vars(ops).items() if isinstance(op, ops.Op)}
    operands = {ops.FADD: "x, y", ops.FMUL: "x, y", ops.FMA: "x, y, z", ops.FMULADD: "x, y, z"}
    steps = [(f"{names[op]}(x)", "") for op in float_guards.NEVER_NEGATIVE]
    steps += [(f"{names[op]}({operands.get(op, 'x')})", operands.get(op, "x")) for op in float_guards.KEEP_NON_NEGATIVE]
    steps += [("fmul(x, x)", ""), ("fma(x, x, z)", "z")]
    for term, given in steps:
        assert prove_quickly(Rule(f"fcmp.olt({term}, 0.0) -> false if never_negative({given})"))


@pytest.mark.parametrize(
    "text",
    [
        "sub(x, y) -> sub(y, x)",
        "add(add(x, C), D) -> add.nsw(x, add(C, D))",  # invents a promise
        "add.nsw(add.nsw(x, C), D) -> add.nsw(x, add(C, D))",  # the constants may overflow
        "sub(x, C) -> add.*(x, sub(0, C))",  # nuw doesn't carry over
        "select(a, b, false) -> and(a, b)",  # lets poison through
        "select(c, x, 0) -> and(sext(c), x) if narrower(c, x)",
        "sdiv(x, C) -> ashr(x, cttz(C, false)) if icmp.eq(ctpop(C), 1)",  # rounds the other way
        "sub(0, x) -> sdiv(x, -1)",  # brings in undefined behaviour
        "mul_checked(x, 1) -> x",  # wrong in one bit, where 1 is -1
        "add_checked(x, y) -> add(x, y)",  # loses the exception
        "freeze(x) -> x",
        "icmp.slt(zext(x), zext(y)) -> icmp.slt(x, y) if same(x, y)",
        "fadd(x, 0.0) -> x",  # -0 + 0 is +0
        "fsub(x, x) -> 0.0",
        "fcmp.olt(fdiv(x, y), 0.0) -> false if never_negative(x, y)",  # 1 / -0
        "fdiv(x, C) -> fmul(x, fdiv(1.0, C))",
        "fneg(fmul(x, C)) -> fmul.*(x, fneg(C))",  # ninf would newly cover x
        "select(fcmp.olt(x, y), x, y) -> minnum(x, y)",
        "fneg(x) -> fsub(-0.0, x)",  # fneg keeps a NaN's payload
        "fmed3(x, y, C) -> maxnum(x, y) if fcmp.uno(C, C)",
        "fmed3(x, y, INF) -> maxnum(x, y)",
        "fmed3(C, x, y) -> fmed3(x, y, C)",  # a signalling NaN's place matters
        "maxnum(minnum(x, y), minnum(maxnum(x, y), z)) -> fmed3(x, y, z)",
    ],
)
def test_a_wrong_rule_is_refuted(text):
    with pytest.raises(Refuted):
        prove_quickly(Rule(text))


def test_a_time_out_is_no_proof():
    hard = Rule("add(mul(udiv(x, y), y), urem(x, y)) -> x")
    assert prove(hard, [4], []) == 1
    with pytest.raises(Unproved, match="unknown"):
        prove(hard, [64], [], seconds=0.05)


def test_a_rule_that_was_never_put_to_the_solver_is_not_proved():
    with pytest.raises(Unproved, match="no typing"):
        prove(Rule("bswap(bswap(x)) -> x"), [8], REAL_FORMATS)
