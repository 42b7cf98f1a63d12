"""Generated kernels give what they give undecorated. `python -m support.generator` runs more of them."""

import platform

import pytest
from support.generator.choices import Choices, shrink
from support.generator.comparison import compare, define, first_fault
from support.generator.programs import Program


def programs_from(first_seed, count):
    """`count` programs, and then each later one that has a shape of loop that none before it had."""
    shapes = set()
    for seed in range(first_seed, first_seed + 100):
        program = Program(Choices(seed))
        if seed < first_seed + count or not shapes.issuperset(program.shapes):
            shapes.update(program.shapes)
            yield seed, program


@pytest.mark.parametrize(("cpu", "first_seed", "count"), [("native", 0, 12), ("x86-64", 100, 4), ("haswell", 200, 4)])
def test_compiled_kernels_agree_with_python(cpu, first_seed, count, monkeypatch, record_property):
    if cpu != "native" and platform.machine() != "x86_64":
        pytest.skip("needs an x86 processor")
    monkeypatch.setenv("LANEWISE_VERIFY", "1")
    monkeypatch.setenv("LANEWISE_CPU", cpu)
    vectorized = []
    for seed, program in programs_from(first_seed, count):
        report = compare(program)
        assert not report.fault, f"seed {seed}: {report.fault}\n{program}"
        vectorized.append(report.lanes > 1)
    record_property("vectorized", f"{sum(vectorized)} of {len(vectorized)} programs")
    assert sum(vectorized) >= len(vectorized) / 4


def test_a_planted_fault_is_found_and_shrunk():
    def replay(tape):
        program = Program(choices := Choices(tape=tape))
        skips_the_first_trip = define(program.source.replace("in range(n):", "in range(1, n):"))
        return choices if first_fault(program, skips_the_first_trip)[0] else None

    tapes = (Program(Choices(seed)).choices.tape for seed in range(50))
    failing = next(filter(None, (replay(tape) for tape in tapes if len(tape) > 100)))
    assert Program(Choices(tape=shrink(failing, replay).tape)).source.count("\n") <= 5
