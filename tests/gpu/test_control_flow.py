"""Random reducible control flow, as structured SPIR-V, behaves as the interpreter says that the IR does."""

import json
import subprocess

import numpy as np
import pytest
from support.random_ir import random_function

import lanewise as lw
from lanewise.gpu.exporter import export_module
from lanewise.ir.dominators import Dominators
from lanewise.ir.parser import parse_module
from lanewise.runtime.vulkan import program
from lanewise.semantics.evaluation import UndefinedBehaviour
from lanewise.semantics.interpreter import Interpreter, Raised, Stuck


def expected(function, *arguments):
    try:
        return Interpreter(function, step_limit=3000).run(*arguments)
    except Raised as raised:
        return raised.site.exception
    except (UndefinedBehaviour, Stuck):
        return None


def on_device(device, files, *arguments):
    (launch,) = json.loads(files["main.json"])["launches"]
    roles = "".join(program.REPORT if part["name"] == "report" else program.VALUE for part in launch["parameters"])
    code = program.Program(files["main.spv"], [], roles, launch["report_cells"] // program.CELLS_PER_FIELD)
    given = [lw.to_device(each) if isinstance(each, np.ndarray) else each for each in (*arguments, np.zeros(1, int))]
    words = [each._region.buffer.address if isinstance(each, lw.DeviceArray) else each % 2**64 for each in given]
    failure = device.run(device.pipeline(files["main.spv"], lambda: code), 1, [*words, 0][: len(roles)])
    outcome = launch["failures"][failure[0] - 1]["exception"] if failure else given[-1].to_host()[0]
    return outcome, *(each.to_host().tolist() for each in given[:2])


@pytest.mark.parametrize("seed", [seed for seed in range(14) if Dominators(random_function(seed)).is_reducible()])
def test_random_control_flow(seed, device):
    function, rng = random_function(seed), np.random.default_rng(seed)
    function.name = "main"
    files = export_module(function.module, "main", "spirv-vulkan")
    for n, m, k, x in rng.integers(-1, 6, (8, 4)).tolist():
        n, m = abs(n) + 1, abs(m) + 1
        arrays = [rng.integers(-3, 9, size, np.int8) for size in (n, n * m)]
        copies = [array.copy() for array in arrays]
        outcome = expected(function, *copies, n, m, k, x)
        if outcome is not None:
            assert on_device(device, files, *arrays, n, m, k, x) == (outcome, *(each.tolist() for each in copies))


C_SOURCE = """
typedef struct { int a; long b; char c; } Item;
static __attribute__((noinline)) void bump(int *count) { ++*count; }

long kernel(const Item *items, const unsigned char *keys, long n) {
    int counts[8] = {0};
    short weights[4] = {3, -1, 4, 9};
    Item copy = items[1];
    for (long i = 0; i < n; i++) bump(&counts[keys[i] & 7]);
    weights[n & 3] = copy.c;
    return copy.b * counts[copy.a] + weights[keys[0] & 3];
}
"""


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_what_clang_makes_of_structs_and_local_arrays(level, device, tool):
    """The function writes no memory of its caller's, and its result must be stored all the same."""
    command = [tool("clang-22"), level, "-Dkernel=main", "-ffreestanding", "-fno-vectorize", "-fno-slp-vectorize"]
    text = subprocess.check_output([*command, "-S", "-emit-llvm", "-xc", "-", "-o-"], input=C_SOURCE, text=True)
    items, keys = np.array([0, 0, 0, 5, 1000, 7]), np.array([1, 5, 13, 2, 5], np.uint8)
    assert on_device(device, export_module(parse_module(text), "main", "spirv-vulkan"), items, keys, 5)[0] == 3007
    assert b"st.global" in export_module(parse_module(text), "main", "ptx")["main.ptx"]
