"""Each op's meaning against the machine code that LLVM makes for it, and `half` against NumPy."""

import ctypes
import itertools
import random

import numpy as np
import pytest
from support.specials import refines, special_patterns

from lanewise.backends.llvm.machine import host
from lanewise.ir import ops, predicates
from lanewise.ir.builder import Builder, i64
from lanewise.ir.instructions import Function, Module
from lanewise.ir.types import DOUBLE, FLOAT, HALF, I1, I8, I16, I32, I64, I128, PTR, VOID, integer
from lanewise.ir.values import FALSE, Argument, const_int
from lanewise.numeric.bits import mask
from lanewise.runtime.loader import Library, ObjectCode
from lanewise.semantics.evaluation import UndefinedBehaviour, evaluate

SLOT = 16
BINARY = "add sub mul udiv sdiv urem srem shl lshr ashr and or xor smin smax umin umax"
SATURATING = "sadd_sat uadd_sat ssub_sat usub_sat sshl_sat ushl_sat"


def named(names):
    return [getattr(ops, name.upper()) for name in names.split()]


def case(op, type, count, result=None, attr=None, immediate=None):
    return op, type, count, result or type, attr, immediate


def integer_cases(type):
    yield from (case(op, type, 2) for op in named(f"{BINARY} {SATURATING}"))
    yield from (case(ops.ICMP, type, 2, I1, predicate) for predicate in predicates.INTEGER)
    yield from (case(op, type, 1, immediate=FALSE) for op in named("abs ctlz cttz"))
    yield from (case(op, type, 3) for op in named("fshl fshr"))
    yield from (case(op, type, 1) for op in named("ctpop freeze" if type.bits % 16 else "ctpop bswap"))
    yield from (case(op, type, 1, I128) for op in named("sext zext"))
    yield from (case(op, type, 1, result) for op in named("sitofp uitofp") for result in (FLOAT, DOUBLE))
    yield case(ops.TRUNC, type, 1, integer(3))
    for op in ops.IMMEDIATE_OPERAND:
        if ".fix" in op.name and type.bits < 32:  # wider ones call a library
            yield from (case(op, type, 2, immediate=const_int(I32, scale)) for scale in (0, 3, type.bits - 1))


def float_cases(type):
    yield from (case(op, type, 1) for op in named("fneg fabs sqrt floor ceil ftrunc round roundeven"))
    yield from (case(op, type, 2) for op in named("fadd fsub fmul fdiv frem copysign"))
    yield from (case(op, type, 2) for op in named("minimum maximum minimumnum maximumnum"))
    yield from (case(ops.FCMP, type, 2, I1, predicate) for predicate in predicates.FLOAT)
    yield from (case(op, type, 1, result) for op in named("fptosi fptoui") for result in (I8, I64))
    yield case(ops.FMA, type, 3)
    yield case(ops.FPEXT, type, 1, DOUBLE) if type is FLOAT else case(ops.FPTRUNC, type, 1, FLOAT)


def add_function(module, name, op, type, count, result, attr, immediate):
    """Reads its operands from consecutive slots, and leaves the result in the first."""
    slots = Argument(PTR)
    builder = Builder(module.add(Function(name, VOID, [slots])).add_block())
    operands = [builder.load(type, builder.gep(I8, slots, i64(SLOT * index)), 1) for index in range(count)]
    builder.store(builder.emit(op, result, [*operands, immediate] if immediate else operands, attr), slots, 1)
    builder.ret()


def operand_tuples(type, count):
    rng = random.Random(count)
    specials = list(itertools.product(special_patterns(type), repeat=count))
    scattered = [tuple(rng.getrandbits(type.bits) for _ in range(count)) for _ in range(20)]
    return rng.sample(specials, min(len(specials), 150)) + scattered


@pytest.mark.parametrize("type", [I8, integer(13), I16, I64, FLOAT, DOUBLE], ids=str)
def test_meanings_agree_with_machine_code(type):
    cases = list(float_cases(type) if type in (FLOAT, DOUBLE) else integer_cases(type))
    module = Module()
    for number, parts in enumerate(cases):
        add_function(module, f"case{number}", *parts)
    library = Library(ObjectCode.generate(module, host()))
    tuples = {count: operand_tuples(type, count) for count in (1, 2, 3)}

    for number, (op, _, count, result, attr, immediate) in enumerate(cases):
        run = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(library.address(f"case{number}"))
        compared = 0
        for operands in tuples[count]:
            try:
                expected = evaluate(
                    op, result, type, [*operands, immediate.unsigned] if immediate else operands, 0, attr
                )
            except UndefinedBehaviour:
                continue
            slots = ctypes.create_string_buffer(b"".join(bits.to_bytes(SLOT, "little") for bits in operands))
            run(slots)
            actual = int.from_bytes(slots.raw[:SLOT], "little") & mask(result.bits)
            assert refines(actual, expected, result), (op, attr, immediate, [hex(bits) for bits in operands])
            compared += expected is not None
        assert compared >= 8, op


@pytest.mark.parametrize(
    ("op", "ufunc"),
    [(ops.FADD, np.add), (ops.FMUL, np.multiply), (ops.FDIV, np.divide), (ops.FREM, np.fmod), (ops.SQRT, np.sqrt)],
    ids=str,
)
def test_half_agrees_with_numpy(op, ufunc):
    for operands in operand_tuples(HALF, ufunc.nin):
        with np.errstate(all="ignore"):
            expected = int(ufunc(*np.array(operands, np.uint16).view(np.float16)).view(np.uint16))
        assert refines(evaluate(op, HALF, HALF, operands), expected, HALF)
