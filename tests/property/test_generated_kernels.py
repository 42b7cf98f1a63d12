"""Generated kernels give what they give undecorated. `python -m support.generator` runs more of them."""

import platform

import pytest
from support.generator.choices import Choices, shrink
from support.generator.comparison import compare, define, first_fault
from support.generator.families import generate

COUNTS = {"loops": 30, "idioms": 30, "indices": 40, "stencils": 30, "fixed": 20, "arrays": 10, "lists": 4, "prange": 4}


@pytest.mark.parametrize("family", COUNTS)
def test_compiled_kernels_agree_with_python(family):
    vectorized = 0
    for seed in range(COUNTS[family]):
        program = generate(Choices(seed), family)
        if platform.machine() != "x86_64":
            program.cpu = "native"
        report = compare(program)
        assert not report.fault, f"seed {seed}: {report.fault}\n{program}"
        vectorized += report.lanes > 1
    assert vectorized >= COUNTS[family] / 4


def test_a_planted_fault_is_found_and_shrunk():
    def replay(tape):
        program = generate(choices := Choices(tape=tape))
        skips_the_first_trip = define(program.source.replace("in range(n):", "in range(1, n):"))
        return choices if first_fault(program, skips_the_first_trip).fault else None

    tapes = (generate(Choices(seed), "loops").choices.tape for seed in range(50))
    failing = next(filter(None, (replay(tape) for tape in tapes if len(tape) > 100)))
    assert generate(Choices(tape=shrink(failing, replay).tape)).source.count("\n") <= 5
