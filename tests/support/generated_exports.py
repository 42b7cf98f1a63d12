"""Runs the self-tests of generated kernels: `python -m support.generated_exports TARGET FIRST_SEED COUNT`."""

import shutil
import sys
import tempfile
import traceback
import warnings
from pathlib import Path

import lanewise as lw
from support.firmware import SANITIZED, as_one_program, run_natively, run_on_board
from support.generator.choices import Choices
from support.generator.comparison import define
from support.generator.inputs import Inputs
from support.generator.programs import Program

INPUT_SEEDS = (3, 4)  # for 31 to 77 trips, which reach a vector loop and its tail


def try_program(seed, target, folder, tool, inputs=INPUT_SEEDS):
    program, exports = Program(Choices(seed), is_portable=True), []
    for number in inputs:
        function = define(program.source)
        function.__name__ = f"kernel_{seed}_{number}"
        with warnings.catch_warnings(action="ignore"):
            exports.append(lw.jit(function).export(folder, *Inputs(program, number).arguments, target=target))
    paths = as_one_program(exports, folder)
    if target in ("c", "host"):
        run_natively(paths, tool(("gcc", "clang-22")[seed % 2]), "-O1", *SANITIZED)
    else:
        run_on_board(paths, target, tool)


def main(target, first, count):
    faults = 0
    for seed in range(int(first), int(first) + int(count)):
        with tempfile.TemporaryDirectory() as folder:
            try:
                try_program(seed, target, Path(folder), shutil.which)
            except Exception:
                faults += 1
                print(f"--- seed {seed}\n{traceback.format_exc(limit=-3)}", flush=True)
    print(f"{int(count) - faults} of {count} programs pass")
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
