"""Times the same kernels under lanewise and Numba, in turns, after checking that their results agree.

Each figure is the rival's time over lanewise's, so above 1 lanewise is faster. Checks are on, and one thread runs.
"""

import argparse
import functools
import importlib
import statistics
import time

import numba
import numpy as np
from in_c import CKernel
from rich.console import Console
from rich.table import Table
from timing import seconds_per_call

import lanewise as lw


def parse_options():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="run only the kernels whose name or group holds one of these")
    parser.add_argument("--cases", default="kernels", help="the module of this folder that holds the kernels")
    parser.add_argument("--size", type=int, default=16384, help="elements in each input (default: %(default)s)")
    parser.add_argument("--fastmath", action="store_true", help="compile both with fastmath=True")
    parser.add_argument("--no-simd", action="store_true", help="also time lanewise with simd=False")
    parser.add_argument("--numpy", action="store_true", help="also time the undecorated function")
    parser.add_argument("--clang", action="store_true", help="also time the same loops in C")
    parser.add_argument("--chart", metavar="FILE", help="also draw the ratios to Numba, as SVG or PNG")
    return parser.parse_args()


def copied(arguments):
    return [argument.copy() if isinstance(argument, np.ndarray) else argument for argument in arguments]


def first_call(kernel, arguments):
    """The result, the arguments as the call left them, and how long it took to compile."""
    used = copied(arguments)
    start = time.perf_counter()
    result = kernel(*used)
    first = time.perf_counter() - start
    return result, used, first - min(seconds_per_call(functools.partial(kernel, *copied(arguments)), rounds=1))


def check_agreement(name, ours, theirs, tolerance):
    for mine, other in zip(ours, theirs, strict=True):
        if mine is not None:
            scale = np.nanmax(np.abs(np.asarray(other, float)), initial=0)
            np.testing.assert_allclose(mine, other, rtol=0, atol=tolerance * scale, err_msg=name)


def parts_of(result):
    return list(result) if isinstance(result, tuple) else [result]


def measure(case, options):
    """Seconds for each call, by rival; and for each compile."""
    name, arguments = case.kernel.__name__, case.arguments(np.random.default_rng(1), options.size)
    kernels = {
        "lanewise": lw.jit(case.kernel, fastmath=options.fastmath, cache=False),
        "Numba": numba.njit(case.kernel, fastmath=options.fastmath),
    }
    if options.no_simd:
        kernels["simd=False"] = lw.jit(case.kernel, fastmath=options.fastmath, simd=False, cache=False)
    if options.numpy:
        kernels["NumPy"] = case.kernel
    firsts = {rival: first_call(kernel, arguments) for rival, kernel in kernels.items()}
    result, used, _ = firsts["lanewise"]
    tolerance = 0.05 if options.fastmath else case.tolerance
    for other, others_used, _ in firsts.values():
        check_agreement(name, [*parts_of(result), *used], [*parts_of(other), *others_used], tolerance)
    # All are timed on the same memory, since its alignment matters.
    shared = copied(arguments)
    calls = {rival: functools.partial(kernel, *shared) for rival, kernel in kernels.items()}
    repeats = dict.fromkeys(calls, 1)
    if options.clang:
        in_c = CKernel(name, shared, result is not None)
        in_c.repeat(1)
        check_agreement(name, [result, *used], [in_c.result_like(result), *shared], tolerance)
        repeats["clang"] = max(1, 2**19 // options.size**2 + 2**17 // options.size)
        calls["clang"] = functools.partial(in_c.repeat, repeats["clang"])
    seconds = seconds_per_call(*calls.values(), rounds=3 if options.size > 10**6 else 15)
    timings = {rival: each / repeats[rival] for rival, each in zip(calls, seconds, strict=True)}
    return timings, firsts["lanewise"][2], firsts["Numba"][2]


def main():
    options = parse_options()
    cases = importlib.import_module(options.cases).CASES
    cases = [case for case in cases if any(name in case.kernel.__name__ + case.group for name in options.names or [""])]
    rows = [measure(case, options) for case in cases]
    rivals = [rival for rival in rows[0][0] if rival != "lanewise"]
    table = Table("kernel", "lanewise (us)", *rivals, "compile (ms)", "Numba's (ms)", box=None)
    for case, (seconds, ours, theirs) in zip(cases, rows, strict=True):
        ratios = [f"{seconds[rival] / seconds['lanewise']:.2f}" for rival in rivals]
        table.add_row(
            case.kernel.__name__,
            f"{seconds['lanewise'] * 1e6:.2f}",
            *ratios,
            f"{ours * 1e3:.0f}",
            f"{theirs * 1e3:.0f}",
        )
    means = [statistics.geometric_mean(row[0][rival] / row[0]["lanewise"] for row in rows) for rival in rivals]
    medians = [statistics.median(row[column] for row in rows) * 1e3 for column in (1, 2)]
    table.add_row("geomean; median", "", *(f"{mean:.2f}" for mean in means), *(f"{each:.0f}" for each in medians))
    Console(width=120).print(table)
    if options.chart:
        from chart import draw_ratios

        ratios = [seconds["Numba"] / seconds["lanewise"] for seconds, _, _ in rows]
        draw_ratios({case.kernel.__name__: ratio for case, ratio in zip(cases, ratios, strict=True)}, options.chart)


if __name__ == "__main__":
    main()
