"""Shows that a kernel's compile time is in proportion to its size: `python benchmarks/compile_time.py [SHAPE...]`.

Each shape is compiled at one size and at ten times that. A ratio near 10 is linear, and one near 100 quadratic.
"""

import runpy
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from rich.console import Console
from rich.table import Table

import lanewise as lw


def kernel(*lines):
    return "def kernel(a, out, x):\n" + "".join(f"    {line}\n" for line in lines)


def in_a_loop(*lines):
    return kernel("for i in range(len(a)):", "    x = a[i]", *(f"    {line}" for line in lines), "    out[i] = x")


def arithmetic(n):
    return kernel(*(f"x = x * {1 + k / 7} + {k}" for k in range(n)), "return x")


def elements(n):
    return kernel(*(f"out[{k}] = a[{k}] * x + a[{k + 1}]" for k in range(n)))


def variables(n):
    return kernel(*(f"v{k} = a[{k}] * x" for k in range(n // 2)), *(f"out[{k}] = v{k}" for k in range(n // 2)))


def integers(n):
    return kernel("k = int(x)", *(f"k = (k * {2 * k + 3} + {k}) % 1000003" for k in range(n)), "return k")


def branches(n):
    return kernel(*(line for k in range(n // 2) for line in (f"if a[{k}] > x:", f"    out[{k}] = x")))


def returns(n):
    return kernel(*(line for k in range(n // 2) for line in (f"if x < {k}:", f"    return {k * k}")), "return -1")


def elif_chain(n):
    arms = (line for k in range(1, n // 4) for line in (f"elif x < {k}:", f"    x = a[{k}]"))
    return kernel("if x < 0:", "    x = 0.0", *arms, "return x")


def long_sum(n):
    return kernel("return " + " + ".join(f"a[{k}]" for k in range(n // 2)))


def loop_body(n):
    return in_a_loop(*(f"x = x * {1 + k / 7} + {k}" for k in range(n)))


def loop_branches(n):
    return in_a_loop(*(line for k in range(n // 2) for line in (f"if x > {k}:", f"    x = x * 0.5 + {k}")))


def taps(n):
    terms = (f"    s += a[i + {k}] * {k + 0.5}" for k in range(n // 2))
    return kernel(f"for i in range(len(a) - {n}):", "    s = 0.0", *terms, "    out[i] = s")


def loops(n):
    return kernel(*(line for k in range(n // 20) for line in ("for i in range(len(a)):", f"    out[i] += a[i] * {k}")))


def array_expressions(n):
    return kernel(*(f"out[1:] += a[:-1] * {k}" for k in range(n // 40)))


def math_calls(n):
    return in_a_loop(*(f"x = np.sin(x) + {k}" for k in range(n // 50)))


def calls(n):
    return "def step(x, k):\n    return x * 0.5 + k\n" + kernel(*(f"x = step(x, {k})" for k in range(n)), "return x")


def call_chain(n):
    helpers = "".join(f"def f{k + 1}(x):\n    return f{k}(x) * 0.5 + {k}\n" for k in range(n // 10))
    return "def f0(x):\n    return x\n" + helpers + kernel(f"return f{n // 10}(x)")


SHAPES = [
    *(arithmetic, elements, variables, integers, branches, returns, elif_chain, long_sum),
    *(loop_body, loop_branches, taps, loops, array_expressions, math_calls, calls, call_chain),
]
SIZE = 200


def compile_seconds(source):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "generated.py")
        path.write_text("import numpy as np\n" + source)
        function = runpy.run_path(str(path))["kernel"]
        arguments = np.linspace(0, 1, 20 * SIZE), np.zeros(20 * SIZE), 0.5
        start = time.process_time()
        lw.jit(function, cache=False)(*arguments)
        return time.process_time() - start


def main():
    table = Table("shape", "lines", "seconds", "lines", "seconds", "ratio")
    for shape in (shape for shape in SHAPES if shape.__name__ in sys.argv[1:] or not sys.argv[1:]):
        small, large = shape(SIZE), shape(10 * SIZE)
        quick, slow = min(compile_seconds(small) for _ in range(2)), compile_seconds(large)
        sizes = [str(source.count("\n")) for source in (small, large)]
        table.add_row(shape.__name__, sizes[0], f"{quick:.2f}", sizes[1], f"{slow:.2f}", f"{slow / quick:.1f}")
    Console().print(table)


if __name__ == "__main__":
    main()
