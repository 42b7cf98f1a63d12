"""Exported C gives what the undecorated function does, under two strict compilers and UBSan."""

import re
from dataclasses import dataclass

import numpy as np
import pytest
from support.export_kernels import CASES, REALS, SHORTS, SIGNAL, TAPS, double, elementary, fir
from support.firmware import SANITIZED, as_one_program, exported, run, run_natively
from support.generated_exports import try_program

import lanewise as lw


def test_each_sort_of_kernel(tmp_path, tool):
    exports = [exported(kernel, tmp_path, *arguments, target="c") for kernel, arguments in CASES]
    exports.append(elementary.export(tmp_path, np.append(REALS, [1e300, np.inf, np.nan]), target="c"))
    paths = as_one_program(exports, tmp_path)
    for compiler in ("gcc", "clang-22"):
        assert run_natively(paths, tool(compiler), *SANITIZED).count("passed") == len(exports)


@pytest.mark.parametrize("seed", range(3))
def test_a_generated_kernel(seed, tmp_path, tool):
    try_program(seed, "c", tmp_path, tool, inputs=[3])


@pytest.mark.parametrize("target", ["c", "host"])
def test_the_self_test_passes_and_can_fail(target, tmp_path, tool):
    paths = fir.export(tmp_path / "new" / "folder", SIGNAL, TAPS, target=target)
    assert [path.name for path in paths] == ["fir.c" if target == "c" else "fir.o", "fir.h", "fir_test.c"]
    assert run_natively(paths, tool("gcc")) == "fir: passed\n"
    paths[-1].write_text(re.sub(r"(expected_y\[\d+\] = \{\s*-?\d+, )-?\d+", r"\g<1>12345", paths[-1].read_text()))
    with pytest.raises(AssertionError, match="y is wrong at 1"):
        run_natively(paths, tool("gcc"))


def test_it_reads_as_the_source_does(tmp_path):
    source, header, _ = (path.read_text() for path in fir.export(tmp_path, SIGNAL, TAPS, target="c"))
    assert "for (int64_t k = 0; k < len_taps; k++) {" in source
    assert "acc + x[i + k] * taps[k]" in source
    assert not re.search("goto|malloc", source)
    assert "room for x_length - taps_length + 1 of Q(1, 15)" in header


def test_a_short_buffer_is_a_status(tmp_path, tool):
    source, *_ = fir.export(tmp_path, SIGNAL, TAPS, target="c")
    (tmp_path / "main.c").write_text("""
        #include "fir.h"
        int main(void)
        {
            int16_t x[4] = {0}, y[2];
            size_t length;
            if (fir(x, 4, x, 2, y, 2, &length) != FIR_MEMORY_ERROR) return 1;
            return fir(x, 1, x, 4, y, 2, &length) != FIR_VALUE_ERROR;
        }
    """)
    run_natively([source, tmp_path / "main.c"], tool("gcc"), *SANITIZED)


def test_the_header_is_cpp_too(tmp_path, tool):
    _, header, _ = double.export(tmp_path, SHORTS, 3, 0.5, np.int16(2), target="c")
    run([tool("clang-22"), "-xc++", "-fsyntax-only", "-Wall", "-Werror", header], tmp_path)


def test_overlapping_arguments_may_overlap_in_c(tmp_path, tool):
    @lw.jit
    def carry(source, out):
        for i in range(len(out)):
            out[i] = source[i] + 1

    x = np.zeros(4, np.int32)
    source, *_ = carry.export(tmp_path, x[:-1], x[1:], target="c")
    (tmp_path / "main.c").write_text(
        '#include "carry.h"\nint main(void) { int32_t x[4] = {0}; return carry(x, 3, x + 1, 3) || x[3] != 3; }\n'
    )
    run_natively([source, tmp_path / "main.c"], tool("gcc"), "-O2")


def test_too_much_data_is_refused(tmp_path):
    with pytest.raises(ValueError, match="give shorter arrays"):
        elementary.export(tmp_path, np.broadcast_to(1.0, 1 << 30), target="c")


@dataclass
class Box:
    value: object


SHARED, TABLE, LISTED = Box(0), np.zeros(3), [1.0, 2.0]


def factorial(n):
    return 1 if n < 2 else n * factorial(n - 1)  # refused


def prints(x):
    x[0] = 1
    print(x[0])  # refused


def appends(x):
    found = []
    for value in x:
        found.append(value)  # refused
    return len(found)


def returns_a_list(x):
    return [x[0], x[1]]  # refused


def reads_a_list(x):
    x[0] = 1
    return LISTED[int(x[1])]  # refused


def grows(x):
    for _ in range(len(x)):
        x = np.concatenate((x, x))  # refused
    return x.sum()


def keeps_state(x):
    x[0] = 1
    SHARED.value += 1  # refused


def writes_a_table(x):
    TABLE[0] = x[0]  # refused


def rebinds(box):
    box.value[0] = 1
    box.value = box.value[1:].copy()  # refused


@pytest.mark.parametrize(
    ("function", "argument", "phrase"),
    [
        (factorial, 3, "recursive"),
        (prints, np.zeros(2), "needs Python"),
        (appends, np.zeros(2), "can't have a list"),
        (returns_a_list, np.zeros(2), "can't have a list"),
        (reads_a_list, np.zeros(2), "can't have a list"),
        (grows, np.zeros(2), "outlives the trip"),
        (keeps_state, np.zeros(2), "no state of its own"),
        (writes_a_table, np.zeros(2), "constant table"),
        (rebinds, Box(np.zeros(2)), "can't be given another"),
    ],
)
def test_a_refusal_is_at_the_line_that_is_the_cause(function, argument, phrase, tmp_path):
    with pytest.raises(lw.CompileError, match=phrase) as caught:
        lw.jit(function).export(tmp_path / "out", argument, target="c")
    assert caught.value.text.endswith("# refused")
    assert not (tmp_path / "out").exists()
