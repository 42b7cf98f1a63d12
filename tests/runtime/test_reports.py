"""Errors, `explain`, `ir` and `asm`."""

import platform
import subprocess
import traceback

import numpy as np
import pytest

import lanewise as lw

on_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="needs an x86 processor")


def last(a, i):
    return a[i]


@lw.jit
def lookup(a, i):
    assert i != 13
    if i == 14:
        raise ValueError("no {braces} here")
    return last(a, i)


def raised(kernel, *arguments):
    with pytest.raises(Exception) as caught:
        kernel(*arguments)
    return caught.value, traceback.extract_tb(caught.tb)[1:]


def test_a_failed_check_names_its_values_and_its_line():
    lookup(np.zeros(3), 0)
    error, frames = raised(lookup, np.zeros(3), -4)
    line = last.__code__.co_firstlineno + 1
    assert type(error) is IndexError
    assert str(error).startswith(str(raised(lookup.py_func, np.zeros(3), -4)[0]))
    assert f"{__file__}, line {line}" in str(error)
    assert [(frame.name, frame.lineno, frame.line) for frame in frames] == [("last", line, "return a[i]")]


def test_the_users_own_exception_keeps_its_arguments():
    error, frames = raised(lookup, np.zeros(3), 14)
    assert (type(error), error.args) == (ValueError, ("no {braces} here",))
    assert frames[-1].line.startswith("raise ValueError")


def test_a_compile_error_has_no_traceback_through_the_compiler():
    error, frames = raised(lw.jit(lambda x: {x: 1}), 1)
    assert type(error) is lw.CompileError and error.__suppress_context__
    assert len(frames) == 1


def fill(a):
    for i in range(len(a)):
        a[i] = 1


@lw.jit
def loops(a):
    fill(a)
    for i in range(1, len(a)):
        a[i] = a[i - 1] * 0.5
    for i in range(0):
        a[i] = 0
    for i in range(len(a)):
        a[i] += 2


def test_explain_has_an_entry_for_each_source_loop():
    report = loops.explain(np.zeros(4))
    first = loops.py_func.__code__.co_firstlineno
    assert [loop.line - first for loop in report.loops] == [3, 5, 7, fill.__code__.co_firstlineno + 1 - first]
    assert [loop.vectorized for loop in report.loops] == [False, False, True, True]
    assert all(loop.reason for loop in report.loops) and report.loops[2].lanes > 1
    assert "for i in range(1, len(a)):" in str(report) and "In fill" in str(report)


def test_simd_can_be_turned_off():
    scalar = lw.jit(simd=False)(fill)
    assert not scalar.explain(np.zeros(4)).loops[0].vectorized
    assert "x double>" not in scalar.ir(np.zeros(4))


def test_llvm_accepts_the_ir(tool):
    text = loops.ir(np.zeros(4))
    assert "x double>" in text
    subprocess.run([tool("opt-22"), "-passes=verify", "-disable-output"], input=text, text=True, check=True)


@on_x86
@pytest.mark.parametrize(("cpu", "register"), [("x86-64", "xmm"), ("haswell", "ymm"), ("znver4", "zmm")])
def test_another_processor_can_be_named(monkeypatch, cpu, register):
    monkeypatch.setenv("LANEWISE_CPU", cpu)
    assembly = loops.asm(np.zeros(4))
    assert max(name for name in ("xmm", "ymm", "zmm") if name in assembly) == register


@on_x86
def test_an_unknown_processor_is_refused(monkeypatch):
    monkeypatch.setenv("LANEWISE_CPU", "pentium9")
    with pytest.raises(ValueError, match="LANEWISE_CPU=pentium9"):
        lw.jit(fill)(np.zeros(4))


@on_x86
def test_code_for_a_better_processor_is_not_run(monkeypatch):
    from lanewise.runtime import processor

    older = processor.host()._replace(features="+sse2,-avx2,-avx512f")
    monkeypatch.setattr(processor, "host", lambda: older)
    monkeypatch.setenv("LANEWISE_CPU", "haswell")
    with pytest.raises(RuntimeError, match="lacks AVX2"):
        lw.jit(cache=False)(fill)(np.zeros(4))
