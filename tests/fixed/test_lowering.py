"""Every idiom, lowered for each target and lane count, against its meaning."""

import platform
import random
import subprocess

import numpy as np
import pytest
from support.native import native

from lanewise.backends.llvm.machine import Machine, host
from lanewise.fixed.lowering import lower_idioms
from lanewise.ir import ops
from lanewise.ir.builder import Builder, i64
from lanewise.ir.instructions import Function, Module
from lanewise.ir.printer import print_module
from lanewise.ir.types import I8, I32, PTR, VOID, integer, vector
from lanewise.ir.values import Argument, const_aggregate, const_int, lane_of
from lanewise.ir.verifier import verify
from lanewise.numeric.bits import limits
from lanewise.semantics.folder import fold
from lanewise.targets.cpu import target_for

# The op, its operands' count and width, its result's width, operand lanes per result lane, and its scale.
SAME_WIDTH = [ops.SMUL_HIGH, ops.UMUL_HIGH, ops.SMUL_ROUND_SAT, ops.UAVG_ROUND, ops.SABS_DIFF, ops.UABS_DIFF]
CASES = [
    *((op, 2, bits, bits, 1, None) for op in SAME_WIDTH for bits in (16, 32)),
    *((op, 2, 16, 16, 1, scale) for op in (ops.SMUL_FIX, ops.SMUL_FIX_SAT) for scale in (7, 15)),
    (ops.SMUL_FIX_SAT, 2, 32, 32, 1, 31),
    (ops.TRUNC_SSAT, 1, 32, 16, 1, None),
    (ops.TRUNC_USAT, 1, 16, 8, 1, None),
    (ops.SDOT2, 4, 16, 32, 1, None),
    (ops.SDOT_PAIRS, 2, 16, 32, 2, None),
    (ops.SUM_ABS_DIFF, 2, 8, 64, 8, None),
]
SCALAR_CASES = [
    *((op, 2, bits, bits, 1, None) for op in (ops.FLOOR_DIV, ops.FLOOR_MOD) for bits in (8, 64)),
    *((op, 2, 64, 64, 1, 31) for op in (ops.SMUL_FIX_SAT, ops.UMUL_FIX_SAT, ops.SDIV_FIX_SAT, ops.UDIV_FIX_SAT)),
    *(case for case in CASES if case[4] == 1),
]
SLOT = 512


def operand(rng, bits, lanes, is_divisor):
    low, high = limits(bits, True)
    specials = (3, high, -2) if is_divisor else (low, low, high, -1, 0, 1)
    values = [rng.choice((rng.choice(specials), rng.randint(low, high) | is_divisor)) for _ in range(lanes or 1)]
    if not is_divisor:
        values[:2] = [low] * len(values[:2])  # the one product that overflows
    constants = tuple(const_int(integer(bits), value) for value in values)
    return const_aggregate(vector(integer(bits), lanes), constants) if lanes else constants[0]


def as_bytes(constant):
    lanes = [lane_of(constant, lane) for lane in range(constant.type.lanes)] or [constant]
    return b"".join(lane.unsigned.to_bytes(constant.type.bits // 8, "little") for lane in lanes).ljust(SLOT, b"\0")


def program(cases, lane_counts):
    """A function that runs each case from one buffer into another, its input, and the output that it must give."""
    rng = random.Random(0)
    source, sink = Argument(PTR, "source"), Argument(PTR, "sink")
    function = Module().add(Function("idioms", VOID, [source, sink]))
    builder = Builder(function.add_block("entry"))
    given, expected = b"", b""
    for op, count, bits, result_bits, ratio, scale in cases:
        for lanes in lane_counts:
            constants = [operand(rng, bits, lanes * ratio, op.may_trap and index == 1) for index in range(count)]
            loaded = []
            for constant in constants:
                loaded.append(builder.load(constant.type, builder.gep(I8, source, i64(len(given))), 1))
                given += as_bytes(constant)
            immediates = [] if scale is None else [const_int(I32, scale)]
            type = vector(integer(result_bits), lanes) if lanes else integer(result_bits)
            builder.store(builder.emit(op, type, loaded + immediates), builder.gep(I8, sink, i64(len(expected))), 1)
            expected += as_bytes(fold(op, type, constants + immediates, 0, None))
    builder.ret()
    return function, given, expected


def lowered_for(machine, function):
    lower_idioms(function, target_for(*machine))
    verify(function)
    return print_module(function.module)


def run_natively(machine, function, given, expected):

    lowered_for(machine, function)
    sink = np.zeros(len(expected), np.uint8)
    native(function.module, function, machine)(np.frombuffer(given, np.uint8), sink)
    assert sink.tobytes() == expected


def test_scalars():
    run_natively(host(), *program(SCALAR_CASES, (0, 0, 0)))


@pytest.mark.parametrize("lanes", [(2, 12), (8, 32)])
def test_vectors_on_this_machine(lanes):
    run_natively(host(), *program(CASES, lanes))


@pytest.mark.skipif(platform.machine() not in ("x86_64", "AMD64"), reason="needs an x86 machine")
@pytest.mark.parametrize("cpu", ["x86-64", "x86-64-v2"])
def test_vectors_on_older_x86(cpu):
    run_natively(Machine(host().triple, cpu), *program(CASES, (16,)))


DRIVER = """
void idioms(const unsigned char *, unsigned char *);
static unsigned char source[1 << 18], sink[%d];
static long call(long number, long a, void *b, long c) {
    register long x8 __asm__("x8") = number, x0 __asm__("x0") = a, x1 __asm__("x1") = (long)b, x2 __asm__("x2") = c;
    __asm__ volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2) : "memory");
    return x0;
}
void _start(void) {
    enum { READ = 63, WRITE = 64, EXIT = 93 };
    for (long done = 0, got; (got = call(READ, 0, source + done, sizeof source - done)) > 0;) done += got;
    idioms(source, sink);
    call(WRITE, 1, sink, sizeof sink);
    call(EXIT, 0, 0, 0);
}
"""


def test_vectors_on_aarch64(tool, tmp_path):
    machine = Machine("aarch64-unknown-linux-gnu", "generic")
    function, given, expected = program(CASES, (4, 16))
    (tmp_path / "idioms.o").write_bytes(machine.object_code(lowered_for(machine, function)))
    (tmp_path / "driver.c").write_text(DRIVER % len(expected))
    tool("ld.lld-22")
    link = [tool("clang-22"), f"--target={machine.triple}", "-ffreestanding", "-nostdlib", "-static", "-fuse-ld=lld"]
    subprocess.run([*link, "driver.c", "idioms.o", "-o", "idioms"], cwd=tmp_path, check=True)
    output = subprocess.run([tool("qemu-aarch64"), tmp_path / "idioms"], input=given, capture_output=True, check=True)
    assert output.stdout == expected
