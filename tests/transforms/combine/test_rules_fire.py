"""Each rule fires on IR made from its own pattern, and the interpreter finds that the function means the same."""

import itertools
import random

import pytest
from support.prover.scopes import rounds
from support.prover.typings import is_float, typings
from support.specials import refines, special_patterns

from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.instructions import Function, Site
from lanewise.ir.types import DOUBLE, FLOAT, HALF, I1, I8, I16, I32, vector
from lanewise.ir.values import Argument
from lanewise.ir.verifier import verify
from lanewise.semantics.evaluation import UndefinedBehaviour, filled
from lanewise.semantics.folder import constant_of
from lanewise.semantics.interpreter import Interpreter, Raised
from lanewise.transforms.combine.combiner import Combiner
from lanewise.transforms.combine.rulebook import standard_rules
from lanewise.transforms.combine.terms import Application, Literal, literal_value

RULES = standard_rules().all_rules()
ROOTS = sorted({rule.patterns[0].name for rule in RULES})


def function_of(rule, typed, constants, lanes):
    function = Function("f", shaped(typed.type, lanes), [])
    function.attributes['"amdgpu-ieee"'] = '"false"' if "not_ieee" in rule.text else '"true"'
    builder = Builder(function.add_block())
    guard_on = {term.name: guard.name for guard in rule.guards for term in guard.arguments}
    names = {}

    def argument(type):
        function.arguments.append(Argument(type))
        return function.arguments[-1]

    def variable(type, guard):
        if guard == "absorbs_trunc":
            return builder.apply(ops.MUL, argument(type), literal_value("3", type))
        return builder.apply(ops.FABS, argument(type)) if guard == "never_negative" else argument(type)

    def build(node, is_immediate=False):
        term, type = node.term, node.type if is_immediate else shaped(node.type, lanes)
        if isinstance(term, Literal):
            return literal_value(term.name, type)
        if isinstance(term, Application):
            operands = [build(x, ops.IMMEDIATE_OPERAND.get(term.op) == i) for i, x in enumerate(node.operands)]
            attr = Site("OverflowError", "") if term.op.checks else term.predicate
            names[term.label] = builder.emit(term.op, type, operands, attr, term.flags)
            return names[term.label]
        if is_immediate:
            return literal_value("1", type)
        if term.name.isupper():
            return constant_of(filled(type, constants[term.name]), type)
        if term.name == "_" or term.name not in names:
            names[term.name] = variable(type, guard_on.get(term.name))
        return names[term.name]

    builder.ret(build(typed))
    return function


def shaped(type, lanes):
    return vector(type, lanes) if lanes else type


def firing_example(rule, lanes):
    """A function on which the rule fires: as it was, and as the combiner left it."""
    for typed in typings(rule.patterns[0], [I16, I32, I8, I1, FLOAT, DOUBLE, HALF]):
        named = {node.term.name: node.type for node in typed.walk() if node.term.name in ("A", "B", "C", "D")}
        for patterns in itertools.product(*(special_patterns(type)[::-1] for type in named.values())):
            constants = dict(zip(named, patterns, strict=True))
            function = function_of(rule, typed, constants, lanes)
            combiner = Combiner(function, standard_rules())
            combiner.run(check=True)
            if any(fired.text == rule.text for fired in combiner.fired):
                return function_of(rule, typed, constants, lanes), function
    raise AssertionError(f"this rule never fires: {rule}")


def outcome(function, arguments):
    try:
        return Interpreter(function).call(function, arguments)
    except Raised:
        return "raises"


def inputs(rule, function, lanes):
    """The prover has covered the rest, but takes rules that round only in small formats: give those every pair."""
    choices = [special_patterns(argument.type) for argument in function.arguments]
    if "fmed3" in rule.text:
        choices = [patterns[:-1] for patterns in choices]  # a variable counts as quiet
    if rounds(rule) and len(choices) <= 2 and not lanes:
        return itertools.product(*choices)
    rng = random.Random(rule.text)
    if lanes:
        return [[tuple(rng.choices(patterns, k=lanes)) for patterns in choices]]
    return [list(map(rng.choice, choices)) for _ in range(4)]


@pytest.mark.parametrize("root", ROOTS)
def test_every_rule_fires_and_keeps_the_meaning(root):
    for rule in (rule for rule in RULES if rule.patterns[0].name == root):
        has_vectors = "checked" not in rule.text and rule.patterns[0].op.lanewise
        for lanes in (0, 2) if has_vectors else (0,):
            before, after = firing_example(rule, lanes)
            verify(after)
            for arguments in inputs(rule, before, lanes):
                try:
                    expected = outcome(before, arguments)
                except UndefinedBehaviour:
                    continue
                result = outcome(after, arguments)
                ignores_zero_sign = ".nsz" in rule.text and is_float(before.return_type.scalar)
                assert ignores_zero_sign or refines(result, expected, before.return_type), (rule, arguments)
