"""Generated kernels give what they give undecorated. `python -m support.generator` runs more of them."""

from collections import Counter

import pytest
from support.generator.choices import Choices, shrink
from support.generator.comparison import compare, define, first_fault
from support.generator.programs import Program

SEEDS = {None: range(24), "x86-64": range(100, 110), "haswell": range(200, 206)}


@pytest.mark.parametrize("cpu", SEEDS)
def test_compiled_kernels_agree_with_python(cpu, monkeypatch, record_property):
    monkeypatch.setenv("LANEWISE_VERIFY", "1")
    if cpu:
        monkeypatch.setenv("LANEWISE_CPU", cpu)
    vectorized = 0
    for seed in SEEDS[cpu]:
        program = Program(Choices(seed))
        report = compare(program)
        assert not report.fault, f"seed {seed}: {report.fault}\n{program}"
        vectorized += report.vectorized
    record_property("vectorized", f"{vectorized} of {len(SEEDS[cpu])} programs")
    assert vectorized >= len(SEEDS[cpu]) / 2


def test_the_suite_meets_every_shape_of_loop():
    def shapes(seeds):
        return set(sum((Program(Choices(seed)).shapes for seed in seeds), Counter()))

    assert shapes(seed for seeds in SEEDS.values() for seed in seeds) == shapes(range(300))


def test_a_planted_fault_is_found_and_shrunk():
    def replay(tape):
        program = Program(choices := Choices(tape=tape))
        skips_the_first_trip = define(program.source.replace("in range(n):", "in range(1, n):"))
        return choices if first_fault(program, skips_the_first_trip)[0] else None

    tapes = (Program(Choices(seed)).choices.tape for seed in range(50))
    failing = next(filter(None, (replay(tape) for tape in tapes if len(tape) > 100)))
    assert Program(Choices(tape=shrink(failing, replay).tape)).source.count("\n") <= 5
