"""Readable source becomes the instruction that each target has for it."""

import re

import numpy as np
import pytest

import lanewise as lw
from lanewise.backends.llvm.lowering import lower
from lanewise.backends.llvm.machine import Machine
from lanewise.frontend.translate import translate
from lanewise.ir.printer import print_module
from lanewise.numeric.kinds import kind_of
from lanewise.optimizer import optimize
from lanewise.targets.cpu import target_for
from lanewise.vectorizer.driver import Options, vectorize

HASWELL = Machine("x86_64-unknown-linux-gnu", "haswell")
AARCH64 = Machine("aarch64-unknown-linux-gnu", "generic")


def lowered(machine, function, *arguments):
    target = target_for(*machine)
    translation = translate(lw.jit(function).definition, arguments, [kind_of(argument) for argument in arguments])
    optimize(translation.function, lambda function: bool(vectorize(function, target, Options())))
    lower(translation.module, [translation.function], target)
    return print_module(translation.module)


def instructions(machine, function, *arguments):
    return set(re.findall(r"^\s+(\w+)", machine.assembly(lowered(machine, function, *arguments)), re.MULTILINE))


def product(out, a, b):
    for i in range(len(out)):
        out[i] = a[i] * b[i]


def total(out, a, b):
    for i in range(len(out)):
        out[i] = a[i] + b[i]


def copy(out, a):
    for i in range(len(out)):
        out[i] = a[i]


def dot(a, b):
    acc = lw.Q(2, 30, overflow="wrap")(0)
    for i in range(len(a)):
        acc += a[i] * b[i]
    return acc


def product_by_hand(out, a, b):
    for i in range(len(out)):
        value = (int(a[i]) * int(b[i]) + 0x4000) >> 15
        if value > 32767:
            value = 32767
        out[i] = value


def average(out, a, b):
    for i in range(len(out)):
        out[i] = (int(a[i]) + int(b[i]) + 1) // 2


def distance(a, b):
    result = 0
    for i in range(len(a)):
        result += abs(int(a[i]) - int(b[i]))
    return result


def fixed(count, *format):
    return (lw.Q(*format).zeros(8),) * count


def plain(count, dtype):
    return (np.zeros(8, dtype),) * count


@pytest.mark.parametrize(
    ("function", "arguments", "x86", "arm"),
    [
        (product, fixed(3, 1, 15), "vpmulhrsw", "sqrdmulh"),
        (product, fixed(3, 1, 15, "floor"), "vpmulhw", "sqdmulh"),
        (product, fixed(3, 1, 31, "ties_up"), "vpmuldq", "sqrdmulh"),
        (product_by_hand, plain(3, np.int16), "vpmulhrsw", "sqrdmulh"),
        (total, fixed(3, 1, 15), "vpaddsw", "sqadd"),
        (total, (lw.iso.padded.SatUFract.zeros(8),) * 3, "vpaddsw", "sqadd"),
        (copy, (*fixed(1, 1, 15, "floor"), *fixed(1, 8, 24)), "vpackssdw", "sqxtn|sqshrn"),
        (dot, fixed(2, 1, 15), "vpmaddwd", "smlal"),
        (average, plain(3, np.uint8), "vpavgb", "urhadd"),
        (distance, plain(2, np.uint8), "vpsadbw", "uabd|uabal"),
    ],
)
def test_instruction(function, arguments, x86, arm):
    assert x86 in instructions(HASWELL, function, *arguments)
    assert any(re.match(arm, name) for name in instructions(AARCH64, function, *arguments))


def test_a_feedback_loop_runs_in_full_registers():
    def resonator(out, x, c):
        y1 = y2 = out.format(0)
        for i in range(len(x)):
            y1, y2 = out.format(c[0] * y1 + c[1] * y2 + x[i]), y1
            out[i] = y1

    ir = lowered(HASWELL, resonator, *fixed(3, 2, 14))
    assert set(re.findall(r"= (?:mul|ashr)(?: n[su]w)* (i\d+)", ir)) == {"i64"}
