"""Our own ops, lowered and run as machine code."""

import numpy as np
import pytest
from support.native import native

from lanewise.backends.llvm.lowering import lower
from lanewise.backends.llvm.machine import Machine
from lanewise.ir import ops
from lanewise.ir.builder import Builder, i64
from lanewise.ir.instructions import Function, Location, Module, Site
from lanewise.ir.printer import print_module
from lanewise.ir.types import DOUBLE, FLOAT, I64, I128, PTR, VOID, vector
from lanewise.ir.values import FALSE, Argument
from lanewise.targets.cpu import target_for


def start(result, *parameters):
    module = Module()
    function = module.add(Function("f", result, [Argument(type) for type in parameters]))
    return module, function, Builder(function.add_block(), loc=Location("kernel.py", 7, 0, "f"))


def test_subscript_wraps_a_negative_index_once():
    module, function, builder = start(I64, I64, I64)
    builder.ret(builder.checked(ops.SUBSCRIPT, *function.arguments, Site("IndexError", "{} of {}")))
    subscript = native(module, function)
    assert [subscript(index, 3) for index in range(-3, 3)] == [0, 1, 2, 0, 1, 2]
    for index in (-4, 3, -(2**63), 2**63 - 1):
        with pytest.raises(IndexError, match=f"{index} of 3"):
            subscript(index, 3)


@pytest.mark.parametrize(
    ("op", "exact"), [(ops.ADD_CHECKED, int.__add__), (ops.SUB_CHECKED, int.__sub__), (ops.MUL_CHECKED, int.__mul__)]
)
def test_checked_arithmetic_is_exact_or_fails(op, exact):
    module, function, builder = start(I64, I64, I64)
    builder.ret(builder.checked(op, *function.arguments, Site("OverflowError", "{} and {}")))
    compiled = native(module, function)
    extremes = (-(2**63), -(2**32), -1, 0, 1, 2**31, 2**63 - 1)
    for left in extremes:
        for right in extremes:
            if -(2**63) <= exact(left, right) < 2**63:
                assert compiled(left, right) == exact(left, right) % 2**64
            else:
                with pytest.raises(OverflowError, match=f"{left} and {right}"):
                    compiled(left, right)


def test_a_failed_check_shows_values_of_any_type():
    module, function, builder = start(VOID, I128, FLOAT, DOUBLE)
    builder.check(FALSE, Site("ValueError", "{} {} {}"), *function.arguments)
    builder.ret()
    with pytest.raises(ValueError, match=rf"{-(2**100)} 0\.5 1e\+300"):
        native(module, function)(-(2**100), 0.5, 1e300)


def test_element_follows_strides_of_either_sign():
    module, function, builder = start(DOUBLE, PTR, I64, I64, I64)
    base, row, column, stride = function.arguments
    address = builder.element(base, [(row, i64(3), stride), (column, i64(4), i64(8))])
    builder.ret(builder.load(DOUBLE, address, 8))
    array = np.arange(12.0).reshape(3, 4)[::-1]
    assert native(module, function)(array, 2, 1, array.strides[0]) == array[2, 1]


@pytest.mark.parametrize(
    ("op", "type", "operands", "expected"),
    [(ops.SDIV, I128, (2**100, 3), 2**100 // 3), (ops.FREM, DOUBLE, (7.5, 2.0), 1.5)],
)
def test_what_llvm_calls_a_library_for_is_linked(op, type, operands, expected):
    module, function, builder = start(type, type, type)
    builder.ret(builder.apply(op, *function.arguments))
    assert native(module, function)(*operands) == expected


def test_a_missing_symbol_is_an_exception():
    module, function, builder = start(I64)
    builder.ret(builder.call(I64, module.declare("no_such_function", I64, ())))
    with pytest.raises(RuntimeError):
        native(module, function)


@pytest.mark.parametrize(
    ("machine", "expected"),
    [(Machine("x86_64-unknown-linux-gnu", "skylake-avx512"), "zmm"), (Machine("aarch64-unknown-linux-gnu", ""), ".4s")],
)
def test_other_machines_get_their_widest_registers(machine, expected):
    module, function, builder = start(VOID, PTR)
    (address,) = function.arguments
    value = builder.load(vector(FLOAT, 16), address, 4)
    builder.store(builder.apply(ops.FMUL, value, value), address, 4)
    builder.ret()
    lower(module, [function], target_for(*machine))
    assert expected in machine.assembly(print_module(module))
