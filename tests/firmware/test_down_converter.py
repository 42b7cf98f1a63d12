"""The down-converter gives the same bits wherever it runs, however its input is cut."""

import runpy
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from support.firmware import BOARDS, SANITIZED, exported, run_natively, run_on_board

EXAMPLE = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "down_converter.py"))
DownConverter, Mixer = EXAMPLE["DownConverter"], EXAMPLE["Mixer"]
X, STEP = EXAMPLE["two_carriers"](403)
CUTS = (0, 0, 1, 12, 77, 78, 301, 403)

# The blocks start at odd samples too, so some are aligned to 2 bytes only.
IN_BLOCKS = """
#include "down_converter_process.h"
#define COUNT(array) (sizeof array / sizeof *array)

static const size_t cuts[] = {%s};
static const int16_t x[] = {%s}, expected[] = {%s};
static down_converter_process_state_t state = DOWN_CONVERTER_PROCESS_STATE_INIT;
static _Alignas(4) int16_t memory[1 + COUNT(expected)];

int main(void)
{
    int16_t *out = memory + 1;
    size_t done = 0, room = COUNT(expected) / 2;
    for (size_t n = 0, made; n + 1 < COUNT(cuts); n++, done += made) {
        size_t length = cuts[n + 1] - cuts[n];
        if (down_converter_process(&state, x + cuts[n], length, out + 2 * done, room - done, &made)) return 1;
    }
    for (size_t n = 0; n < COUNT(expected); n++) {
        if (out[n] != expected[n]) return 2;
    }
    return done != room;
}
"""


@pytest.fixture(scope="module")
def expected():
    return DownConverter.process.py_func(DownConverter(Mixer(STEP)), X).raw


def test_compiled_in_uneven_blocks(expected):
    receiver = DownConverter(Mixer(STEP))
    blocks = [receiver.process(X[start:stop]).raw for start, stop in pairwise(CUTS)]
    assert np.array_equal(np.concatenate(blocks), expected)


@pytest.mark.parametrize("target", ["c", *BOARDS])
def test_exported(target, expected, tmp_path, tool):
    code, _, self_test = exported(DownConverter.process, tmp_path, DownConverter(Mixer(STEP)), X, target=target)
    in_blocks = tmp_path / "blocks.c"
    in_blocks.write_text(IN_BLOCKS % tuple(", ".join(map(str, each)) for each in (CUTS, X.raw, expected.ravel())))
    if target in BOARDS:
        run_on_board([code, in_blocks], target, tool)
    else:
        run_natively([code, self_test], tool("gcc"))
        for compiler in ("gcc", "clang-22"):
            run_natively([code, in_blocks], tool(compiler), *SANITIZED)
