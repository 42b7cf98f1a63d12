"""`lanewise opt` on what clang writes and on LLVM's own tests, with LLVM as the judge."""

import platform
import re

import pytest
from support.before_and_after import Comparison

from lanewise.ir.parser import parse_module

WIDTH_4 = "-force-vector-width=4"
HOST = f"-mtriple={platform.machine()}"


def functions_with(pattern, text):
    bodies = re.findall(r"^define [^@]*@([^(]+)\((.*?)^}", text, re.MULTILINE | re.DOTALL)
    return {name for name, body in bodies if re.search(pattern, body)}


def instructions_of(text):
    """Each function's instructions, without what we may drop or number anew."""
    noise = r"[#!]\d+|\s*;.*|\b(tail|noundef) |, !(prof|llvm\.loop) \S+"
    return [re.sub(noise, "", line).strip() for line in text.splitlines() if line.startswith(("define", " "))]


@pytest.mark.parametrize("flags", ["-O0 -g", "-O1 -g", "-O2 --target=aarch64-linux-gnu -fno-discard-value-names"])
def test_takes_what_clang_writes(flags, clang, opt, llvm_opt):
    text = clang("features.cpp", flags)
    for passes in ("verify", "default<O2>"):
        status, output, errors = opt(text, f"-passes={passes}", "-verify-each")
        assert status == 0, errors
        llvm_opt(output)
        assert re.findall(r"@(\w+) is passed", errors) == ["extended", "assembly", "catches", "jumps"]
        for name in ("extended", "catches"):
            assert re.search(rf"^define[^@]*@{name}\(.*?^}}", text, re.MULTILINE | re.DOTALL)[0] in output


@pytest.mark.parametrize("flags", ["-O1 -g", "-O3 -ffast-math --target=x86_64-linux-gnu -march=skylake-avx512"])
def test_reading_and_printing_loses_nothing(flags, clang, opt, llvm_opt):
    text = clang("loops.c", flags).replace("getelementptr inbounds nuw (i8, ptr @left, i64 4)", "@left")
    assert instructions_of(llvm_opt(opt(text, "-passes=verify").output)) == instructions_of(llvm_opt(text))


@pytest.mark.parametrize("flags", ["-O0", "-O1 -g"])
def test_c_loops_give_the_same_results(flags, clang, opt):
    comparison = Comparison(clang("loops.c", f"{flags} -ffp-contract=off"), trials=6, step_limit=200_000)
    defined = {name for name, function in parse_module(comparison.text).functions.items() if function.blocks}
    assert defined - comparison.inputs.keys() <= {"clamp"}
    for options in ([], [WIDTH_4, "-force-vector-interleave=2"]):
        status, output, errors = opt(comparison.text, "-verify-each", *options)
        assert status == 0, errors
        assert comparison.differences(output) == []
    vectorized = functions_with("<[48] x ", output)
    assert vectorized >= {"saxpy", "add_restrict", "reverse", "walk", "sum_from", "least", "differences", "clamp_all"}


def test_every_llvm_test_goes_through(llvm_tests, opt, llvm_opt):
    functions = passed_through = 0
    for path in sorted(llvm_tests.glob("*/*.ll")):
        text = path.read_text()
        status, output, errors = opt(text, HOST)
        assert status == 0, f"{path}: {errors}"
        functions += llvm_opt(output).count("\ndefine ")
        passed_through += errors.count("is passed through")
    assert passed_through <= 0.03 * functions and functions > 1000


def test_llvm_loops_are_vectorized_and_give_the_same_results(llvm_tests, opt, llvm_opt):
    by_llvm = by_both = compared = 0
    for path in sorted(llvm_tests.glob("lv-*/*.ll")):
        comparison = Comparison(path.read_text(), trials=1, step_limit=20_000)
        output = opt(comparison.text, "-passes=loop-vectorize", WIDTH_4).output
        assert comparison.differences(output) == [], path
        theirs = functions_with(r"\nvector\.body", llvm_opt(comparison.text, "-passes=loop-vectorize", WIDTH_4))
        by_llvm += len(theirs)
        by_both += len(theirs & functions_with(r"<\d+ x ", output))
        compared += len(comparison.inputs)
    assert by_both >= 0.9 * by_llvm > 300
    assert compared > 300
