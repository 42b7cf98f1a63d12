"""fmed3 and lw.med3, against the pseudocode of AMD's instruction."""

import itertools
import math

import pytest
from support.native import native
from support.specials import refines

from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.flags import NNAN, NSZ, STRICTFP
from lanewise.ir.instructions import Function, Module
from lanewise.ir.types import DOUBLE, FLOAT, vector
from lanewise.ir.values import Argument, ConstFloat, const_float_bits, poison, undef
from lanewise.numeric.floats import SINGLE
from lanewise.numeric.median import med3
from lanewise.semantics.folder import fold
from lanewise.semantics.interpreter import Interpreter
from lanewise.transforms.combine.combiner import combine

QUIET, SIGNALLING = 0x7FC00000, 0x7FA00000
NUMBERS = [SINGLE.from_float(value) for value in (-math.inf, -1.0, -0.0, 0.0, 1.0, 2.0, math.inf)]  # in order
WORDS = {"nan": QUIET, "nan1": QUIET | 8, "nan2": QUIET | 0x100, "snan": SIGNALLING}


def instruction(a, b, c, ieee):
    """V_MED3_F32, on patterns from NUMBERS and NaNs."""

    def least(x, y):
        if ieee and SIGNALLING in (x, y):
            return QUIET
        return y if SINGLE.is_nan(x) else x if SINGLE.is_nan(y) else min(x, y, key=NUMBERS.index)

    def greatest(*patterns):
        return max(patterns, key=NUMBERS.index)

    if any(map(SINGLE.is_nan, (a, b, c))):
        return least(least(a, b), c)
    if greatest(a, b, c) == a:
        return greatest(b, c)
    return greatest(a, c) if greatest(a, b, c) == b else greatest(a, b)


def operand(word, variables):
    if word in variables:
        return variables[word]
    if word in ("undef", "poison"):
        return undef(FLOAT) if word == "undef" else poison(FLOAT)
    return const_float_bits(FLOAT, word if isinstance(word, int) else WORDS.get(word) or SINGLE.from_float(float(word)))


def combined(words, op=ops.FMED3, flags=0, attributes=(), qualifiers=""):
    variables = {name: Argument(FLOAT, name) for name in "xyz"}
    function = Function("f", FLOAT, list(variables.values()))
    function.attributes.update(attributes)
    function.qualifiers = qualifiers
    builder = Builder(function.add_block())
    call = builder.apply(op, *(operand(word, variables) for word in words), flags=flags)
    call.name = "median"
    builder.ret(call)
    combine(function, check=True)
    return function


def result_of(function):
    return function.entry.terminator.operands[0]


def shown(value):
    if isinstance(value, ConstFloat):
        return "snan" if value.pattern == SIGNALLING else f"{value.value:g}"
    if isinstance(value, Argument):
        return value.name
    return f"{value.op.name.rpartition('.')[2]} {' '.join(map(shown, value.operands))}"


OUTSIDE_IEEE = {'"amdgpu-ieee"': '"false"'}
FOLDS = {
    "fmed3 x y z": ["x y z"],
    "fmed3 x 0 1": ["x 0 1", "0 x 1", "0 1 x"],
    "fmed3 x y 1": ["x y 1", "x 1 y", "1 x y"],
    "minnum x y": ["undef x y", "x undef y", "x y undef", "nan x y", "x nan y", "x y nan", "nan1 x y"],
    "nan": ["nan nan1 nan2", "x y snan", "snan x snan"],
    "0.5": [" ".join(order) for order in itertools.permutations(("0.5", "-1", "4"))],
    "x": ["x nan1 nan2", "nan1 x nan2", "nan1 nan2 x", "snan y x", "y snan x"],
    # Faults of other implementations
    "1": ["nan 1 2", "2 1 nan"],
    "minnum x 1": ["x nan 1"],
    "-0": ["-0 -0 0", "0 -0 -0", "-1 -0 0"],
    "fmed3 x y inf": ["inf x y"],
    "fmed3 x y -inf": ["x -inf y"],
}


@pytest.mark.parametrize(("given", "expected"), [(case, key) for key, cases in FOLDS.items() for case in cases])
def test_folds_in_ieee_mode(given, expected):
    assert shown(result_of(combined(given.split()))) == expected


@pytest.mark.parametrize("given", ["nan x y", "x y nan", "x y undef", "snan x y", "x snan y", "x y snan"])
def test_any_nan_gives_minimumnum_outside_ieee_mode(given):
    assert shown(result_of(combined(given.split(), attributes=OUTSIDE_IEEE))) == "minimumnum x y"


@pytest.mark.parametrize(
    ("qualifiers", "attributes", "expected"),
    [
        ("amdgpu_kernel", {}, "y"),
        ("amdgpu_ps", {}, "minimumnum x y"),
        ("amdgpu_ps", {'"amdgpu-ieee"': '"true"'}, "y"),
        ("", {**OUTSIDE_IEEE, '"target-cpu"': '"gfx1201"'}, "y"),
    ],
)
def test_the_mode_comes_from_the_function(qualifiers, attributes, expected):
    assert shown(result_of(combined(["snan", "x", "y"], attributes=attributes, qualifiers=qualifiers))) == expected


def test_the_folder_which_knows_no_mode_leaves_a_signalling_nan():
    assert fold(ops.FMED3, FLOAT, [operand(word, {}) for word in ("snan", "1", "2")]) is None


@pytest.mark.parametrize("given", ["undef x y", "1 x y", "x y inf"])
def test_flags_and_name_are_kept(given):
    result = result_of(combined(given.split(), flags=NNAN | NSZ))
    assert (result.flags, result.name) == (NNAN | NSZ, "median")


@pytest.mark.parametrize("how", [{"flags": STRICTFP}, {"attributes": {"strictfp": None}}])
def test_a_strict_call_keeps_its_operands(how):
    for given in ("nan x y", "1 x y", "x y snan"):
        assert shown(result_of(combined(given.split(), **how))) == f"fmed3 {given}"
    assert result_of(combined(["x", "poison", "y"], **how)) is poison(FLOAT)


@pytest.mark.parametrize(("op", "ieee"), [(ops.FMED3, True), (ops.FMED3, False), (ops.MED3, False)])
def test_every_fold_on_all_triples_of_special_values(op, ieee):
    constants = [*NUMBERS, QUIET, SIGNALLING]
    for words in itertools.product(*([name, *constants] for name in "xyz")):
        function = combined(words, op, attributes={} if ieee else OUTSIDE_IEEE)
        varying = constants[:-1] if ieee else constants  # a variable counts as quiet
        for triple in itertools.product(*(varying if isinstance(word, str) else [word] for word in words)):
            result = Interpreter(function).call(function, triple)
            assert refines(result, instruction(*triple, ieee), FLOAT), (words, triple)


def test_a_chain_of_fmax_and_comparisons_is_not_taken_for_fmed3():
    a, b, c = arguments = [Argument(FLOAT) for _ in range(3)]
    function = Function("f", FLOAT, arguments)
    builder = Builder(function.add_block())
    top = builder.apply(ops.MAXNUM, builder.apply(ops.MAXNUM, a, b), c)
    others = [builder.apply(ops.MAXNUM, *pair) for pair in ((b, c), (a, c), (a, b))]
    rest = builder.select(builder.fcmp("oeq", top, b), others[1], others[2])
    builder.ret(builder.select(builder.fcmp("oeq", top, a), others[0], rest))
    combine(function, check=True)

    minus_one, one = NUMBERS[1], NUMBERS[4]
    assert all(instr.op is not ops.FMED3 for instr in function.instructions())
    assert Interpreter(function).call(function, [QUIET, QUIET, one]) != instruction(QUIET, QUIET, one, ieee=True)
    assert Interpreter(function).call(function, [QUIET, minus_one, one]) == minus_one


@pytest.mark.parametrize("type", [FLOAT, vector(FLOAT, 8), vector(DOUBLE, 4)], ids=str)
def test_med3_as_machine_code_and_as_python(type):
    module = Module()
    function = module.add(Function("f", type, [Argument(type) for _ in range(3)]))
    builder = Builder(function.add_block())
    builder.ret(builder.apply(ops.MED3, *function.arguments))
    combine(function)
    run = native(module, function)
    for triple in itertools.product([*NUMBERS, QUIET], repeat=3):
        values = list(map(SINGLE.to_float, triple))
        compiled = run(*([value] * type.lanes for value in values))[-1] if type.lanes else run(*values)
        assert repr(compiled) == repr(med3(*values)) == repr(SINGLE.to_float(instruction(*triple, ieee=False)))
