"""Cutting a loop into pieces changes nothing: with the pieces run in order, any generated kernel is its own oracle."""

import re

import pytest
from support.generator.choices import Choices
from support.generator.comparison import define, first_fault
from support.generator.programs import Program

import lanewise as lw
from lanewise.parallel import driver, outline
from lanewise.parallel.obstacles import Serial

PROGRAMS = 15


@pytest.fixture
def outlined(monkeypatch):
    """Lists the loops that were cut. Their pieces are short, and run in order."""
    plans = []

    def in_order(module, plan, shared):
        if plan.rounded:
            raise Serial("its result isn't Python's")
        plans.append(plan)
        return outline.Outlined(module, plan, shared=False)

    monkeypatch.setattr(driver, "Outlined", in_order)
    monkeypatch.setattr(outline, "_LEAST_PLAIN_TRIPS", 1)
    return plans


def test_generated_kernels(outlined):
    for seed in range(PROGRAMS):
        program = Program(Choices(seed), is_portable=True)
        source = re.sub(r"\brange\(", "prange(", program.source)
        try:
            fault = first_fault(program, lw.jit(cache=False)(define(source, prange=lw.prange))).fault
        except lw.CompileError as error:
            assert "prange" in error.cause
        else:
            assert not fault, f"seed {seed}\n{source}"
    assert len(outlined) >= PROGRAMS // 5
