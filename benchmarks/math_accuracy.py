"""Measures the greatest error of each math function, in ulps, against mpmath.

Set LANEWISE_CPU=x86-64 to measure the code for CPUs without fused multiply-add.
"""

import argparse
import sys
from pathlib import Path

import numpy as np
from rich.console import Console
from rich.table import Table

import lanewise as lw

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support.math_cases import BINARY, NAMES, hard_arguments, mapping_kernel, worst_error

CHUNK = 2**14


def parse_options():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=NAMES, help="the functions to measure (default: all)")
    parser.add_argument("--samples", type=int, default=5000, help="arguments from each of several distributions")
    parser.add_argument("--sweep", type=int, metavar="N", help="also try every Nth float32, for one-argument functions")
    return parser.parse_args()


def sampled_error(name, dtype, samples):
    columns = hard_arguments(name, dtype, samples)
    return worst_error(name, mapping_kernel(name)(*columns), columns)[0]


@lw.jit
def worst_position(results, references, binades):
    """Where float32 results are the most ulps from their float64 references."""
    worst, position = 0.0, 0
    for i in range(len(results)):
        error = abs(results[i] - references[i]) / max(binades[i], 2.0**-126) * 2**23
        if np.float32(references[i]) == results[i] or (np.isnan(results[i]) and np.isnan(references[i])):
            error = 0.0
        elif np.isnan(error):
            error = np.inf
        if error > worst:
            worst, position = error, i
    return worst, position


def swept_error(name, step):
    """mpmath is too slow for billions of arguments, so the float64 function picks the suspects for it to judge."""
    run = mapping_kernel(name)
    offsets = np.arange(0, CHUNK * step, step, dtype=np.uint32)
    suspects = []
    for start in range(0, 2**32, CHUNK * step):
        x = (offsets + start).view(np.float32)
        references = run(x.astype(np.float64))
        binades = (references.view(np.uint64) & 0x7FF << 52).view(np.float64)
        error, position = worst_position(run(x), references, binades)
        suspects.append((error, float(x[position])))
    x = np.array([argument for _, argument in sorted(suspects)[-100:]], np.float32)
    return worst_error(name, run(x), [x])[0]


def main():
    options = parse_options()
    table = Table("Function", "float64", "float32", *(["float32, swept"] if options.sweep else []))
    for name in options.names:
        errors = [sampled_error(name, dtype, options.samples) for dtype in (np.float64, np.float32)]
        if options.sweep and name not in BINARY:
            errors.append(swept_error(name, options.sweep))
        table.add_row(name, *(f"{error:.3f}" for error in errors))
    Console().print(table)


if __name__ == "__main__":
    with np.errstate(all="ignore"):
        main()
