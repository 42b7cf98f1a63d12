"""Rules settle, and keep the meaning, when they meet each other in random expressions."""

import random

from support.prover.typings import typings
from support.specials import refines, special_patterns

from lanewise.ir import flags, ops
from lanewise.ir.builder import Builder
from lanewise.ir.instructions import Function, Site
from lanewise.ir.printer import print_function
from lanewise.ir.types import DOUBLE, FLOAT, I1, I8, I16, I32
from lanewise.ir.values import Argument
from lanewise.ir.verifier import verify
from lanewise.semantics.evaluation import UndefinedBehaviour
from lanewise.semantics.folder import constant_of
from lanewise.semantics.interpreter import Interpreter, Raised
from lanewise.transforms.combine.combiner import combine
from lanewise.transforms.combine.rulebook import standard_rules
from lanewise.transforms.combine.terms import Application, Literal, literal_value

TYPES = [I1, I8, I16, I32, FLOAT, DOUBLE]


def patterns_by_type():
    """Rules' own patterns, which make expressions that rules fit far more often than single ops do."""
    found = {type: [] for type in TYPES}
    for rule in standard_rules().all_rules():
        # With these, a zero's sign or a NaN's kind is left open, and later ops would show the difference.
        if not any(word in rule.text for word in ("nsz", "med3", "copysign", "bitcast")):
            for typed in typings(rule.patterns[0], TYPES):
                found[typed.type].append(typed)
    return found


def random_function(seed, patterns):
    rng = random.Random(seed)
    function = Function("f", rng.choice(TYPES), [Argument(type) for type in TYPES * 2])
    builder = Builder(function.add_block())
    made = list(function.arguments)

    def build(node, names, depth):
        term, type = node.term, node.type
        if isinstance(term, Literal):
            return literal_value(term.name, type)
        if isinstance(term, Application):
            operands = [build(operand, names, depth) for operand in node.operands]
            if term.op in ops.IMMEDIATE_OPERAND:
                operands[-1] = literal_value(rng.choice("01") if type is not I1 else "0", operands[-1].type)
            extra = rng.choice((0, 0, flags.NSW, flags.NUW)) if term.op in (ops.ADD, ops.SUB, ops.MUL, ops.SHL) else 0
            attr = Site("OverflowError", "") if term.op.checks else term.predicate
            made.append(builder.emit(term.op, type, operands, attr, term.flags | extra))
            names[term.label] = made[-1]
            return made[-1]
        if term.name == "_" or term.name not in names:
            if term.name.isupper():
                names[term.name] = constant_of(rng.choice(special_patterns(type)), type)
            elif depth and rng.random() < 0.6:
                names[term.name] = build(rng.choice(patterns[type]), {}, depth - 1)
            else:
                names[term.name] = rng.choice([value for value in made if value.type is type])
        return names[term.name]

    builder.ret(build(rng.choice(patterns[function.return_type]), {}, 3))
    return function


def outcome(function, arguments):
    try:
        return Interpreter(function).call(function, arguments)
    except Raised:
        return "raises"


def check_seed(seed, patterns):
    """Gives the number of results that it compared."""
    before, after = random_function(seed, patterns), random_function(seed, patterns)
    combine(after, check=True)
    verify(after)
    rng, compared = random.Random(seed), 0
    for _ in range(4):
        arguments = [rng.choice(special_patterns(argument.type)) for argument in before.arguments]
        try:
            expected = outcome(before, arguments)
        except UndefinedBehaviour:
            continue
        assert refines(outcome(after, arguments), expected, before.return_type), (arguments, print_function(before))
        compared += expected is not None
    return compared


def test_random_expressions_keep_their_meaning():
    patterns = patterns_by_type()
    assert sum(check_seed(seed, patterns) for seed in range(400)) > 800
