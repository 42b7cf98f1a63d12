import random
import subprocess

import pytest
from support.filetests import parse_function

from lanewise.ir.builder import Builder
from lanewise.ir.instructions import Function, Module, Site
from lanewise.ir.parser import parse_module
from lanewise.ir.printer import print_function, print_module
from lanewise.ir.types import DOUBLE, FLOAT, HALF, I1, I64, VOID, array
from lanewise.ir.values import TRUE, Argument, GlobalVariable, const_aggregate, const_float_bits


@pytest.fixture
def through_llvm(tool):
    def reread(module):
        done = subprocess.run([tool("opt-22"), "-S"], input=print_module(module), capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return parse_module(done.stdout)

    return reread


@pytest.mark.parametrize("text", ["größe", "a b", '"', "\\41", "1st", "x\n}", "; no comment", "%0", "变量"])
def test_users_text_stays_text(text, through_llvm):
    module = Module()
    function = module.add(Function(text, VOID, [Argument(I1, text)]))
    builder = Builder(function.add_block(text))
    builder.check(function.arguments[0], Site(text, text))
    builder.ret()
    reread = through_llvm(module).functions[text]
    assert reread.arguments[0].name == text
    assert reread.entry.body[0].attr == Site(text, text)


def test_names_are_made_unique():
    function = parse_function("define void @f(i8 %a, i8 %b, i8 %c, i8 %d, i8 %e) { ret void }")
    for argument, name in zip(function.arguments, ["x", "x.1", "x", "", "0"], strict=True):
        argument.name = name
    assert print_function(function).startswith('define void @f(i8 %x, i8 %x.1, i8 %x.2, i8 %0, i8 %"0")')


@pytest.mark.parametrize(("type", "fraction_bits"), [(HALF, 10), (FLOAT, 23), (DOUBLE, 52)])
def test_floats_keep_their_bits(type, fraction_bits, through_llvm):
    generator = random.Random(type.bits)
    sign = 1 << (type.bits - 1)
    infinity = sign - (1 << fraction_bits)
    special = [0, 1, infinity - 1, infinity, infinity + 1, sign - 1, 1 << fraction_bits, sign >> 1]
    patterns = [*special, *(sign | each for each in special), *(generator.getrandbits(type.bits) for _ in range(200))]
    table = const_aggregate(array(type, len(patterns)), tuple(const_float_bits(type, each) for each in patterns))
    module = Module()
    module.variables["table"] = GlobalVariable("table", table.type, table, True)
    assert through_llvm(module).variables["table"].initializer is table


def test_ranges_weights_and_purity_reach_llvm(through_llvm):
    module = Module()
    function = module.add(Function("f", VOID, [Argument(I64, range=(0, 2**63 - 1))]))
    builder = Builder(function.add_block())
    builder.call(VOID, module.declare("pure", VOID, [], pure=True))
    end = builder.new_block()
    builder.branch(TRUE, end, end, (1 << 40, 1))
    Builder(end).ret()
    reread = through_llvm(module).functions
    assert reread["f"].arguments[0].range == (0, 2**63 - 1)
    assert reread["f"].entry.terminator.weights == (1 << 31, 1)
    assert not reread["pure"].reads and not reread["pure"].writes
