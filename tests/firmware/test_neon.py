"""Vectorized AArch64 code gives what the undecorated function does, under QEMU."""

import re

import pytest
from support.export_kernels import Q15, TAPS, fir
from support.firmware import as_one_program, exported, instructions, run_on_board
from support.generated_exports import try_program
from support.loop_shapes import SHAPES, Data

import lanewise as lw

TRIPS = 93  # enough for a main loop, an epilogue and a scalar tail
CHOSEN = """
    integer_reductions sums_of_bytes maximum_among_zeros_and_nans first_argmax_with_payload search copy_and_sum_until
    output_may_be_short every_branch_stores prefix_sum compact gray complex_square fir escape_time filter_each_channel
"""


def test_loop_shapes(tmp_path, tool):
    shapes = {shape.kernel.__name__: shape for shape in SHAPES}
    cases = [(lw.jit(shapes[name].kernel), shapes[name].arguments(Data(0), TRIPS)) for name in CHOSEN.split()]
    fixed_point = lw.jit(lambda x, taps: fir(x, taps))
    cases.append((fixed_point, (Q15.from_raw(Data(0).extreme(TRIPS)), TAPS)))
    exports = [exported(kernel, tmp_path, *arguments, target="aarch64") for kernel, arguments in cases]
    for code, *_ in exports:
        assert any(re.search(r"\bv\d+\.\d+[bhsd]", line) for line in instructions(code, tool)), code.name
    run_on_board(as_one_program(exports, tmp_path), "aarch64", tool)


@pytest.mark.parametrize("seed", range(10, 12))
def test_a_generated_kernel(seed, tmp_path, tool):
    try_program(seed, "aarch64", tmp_path, tool, inputs=[4])
