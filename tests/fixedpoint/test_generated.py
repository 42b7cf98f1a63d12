"""Random fixed-point kernels, with feedback, branches and inner sums, against the undecorated function."""

import importlib.util
import random

import pytest
from support.fixed_oracle import OVERFLOWS, ROUNDINGS, random_format, random_raws

import lanewise as lw

LENGTH = 150


def choose_format(rng):
    if rng.random() < 0.3:
        return random_format(rng, overflows=OVERFLOWS[:-1])
    bits = rng.choice([(1, 15), (1, 15), (1, 15), (2, 14), (1, 7), (0, 8), (1, 11), (1, 31), (2, 30), (10, 30)])
    rounding = rng.choice(("floor", "ties_up", "ties_even", rng.choice(ROUNDINGS)))
    overflow = rng.choice(("saturate", "saturate", "saturate", "wrap", "wrap", rng.choice(OVERFLOWS)))
    return (lw.Q if bits[0] and rng.random() < 0.9 else lw.UQ)(*bits, rounding, overflow)


def expression(rng, leaves, depth):
    if depth == 0:
        return rng.choice(leaves)
    a, b = expression(rng, leaves, rng.randrange(depth)), expression(rng, leaves, rng.randrange(depth))
    number, fmt = rng.choice(("2", "-3", "0.5", "0.75", "-1.25", "n")), rng.choice("FG")
    return rng.choice(
        (
            *(f"({a} + {b})", f"({a} - {b})", f"{a} * {b}", f"{a} * {b}", f"({a} * {number})", f"({number} - {a})"),
            *(f"abs({a})", f"({a} / 8)", f"{fmt}({a})", f"({fmt}({a}) >> {rng.choice(('1', '5', '(i & 7)'))})"),
            *(f"({fmt}({a}) << 2)", f"min({fmt}({a}), {fmt}({b}))", f"({fmt}({a}) if {a} < {b} else {fmt}({number}))"),
        )
    )


def source(rng):
    leaves = ["a[i]", "b[i]", "c[i]", "g"]
    lines = ["def kernel(out, a, b, c, g, n, F, G):", "    s, t = F(0), G(0)", "    for i in range(len(out)):"]
    for name in rng.sample("st", rng.choice((0, 0, 1, 1, 2))):
        update = f"{name} {rng.choice(('+=', '+=', '-=', '*='))} {expression(rng, leaves, 1)}"
        lines.append(f"        if a[i] > 0.1: {update}" if rng.random() < 0.3 else f"        {update}")
        leaves += [name] * rng.randrange(3)
    if rng.random() < 0.3:
        trips, term = rng.choice(("3", "20", "n")), expression(rng, ["a[i + k]", "b[k]"], 1)
        lines += ["        acc = G(0)", f"        for k in range({trips}):", f"            acc += {term}"]
        leaves += ["acc"] * 4
    return "\n".join([*lines, f"        out[i] = {expression(rng, leaves, 2)}", "    return s, t", ""])


def outcome(kernel, out, *arguments):
    try:
        result = [(value.raw, value.format) for value in kernel(out, *arguments)]
    except OverflowError:
        result = OverflowError
    return result, out.raw.tolist()


def check(seed, folder):
    rng = random.Random(seed)
    path = folder / f"kernel{seed}.py"
    path.write_text(source(rng))
    module = importlib.util.module_from_spec(importlib.util.spec_from_file_location(path.stem, path))
    module.__spec__.loader.exec_module(module)
    formats = rng.choices([choose_format(rng) for _ in range(3)], k=7)
    arrays = [fmt.from_raw(random_raws(rng, fmt, LENGTH + 40)) for fmt in formats[:4]]
    arguments = *arrays[:3], arrays[3][rng.randrange(9)], rng.randrange(40), *formats[4:6]
    expected = outcome(module.kernel, formats[6].zeros(LENGTH), *arguments)
    got = outcome(lw.jit(module.kernel, cache=False), formats[6].zeros(LENGTH), *arguments)
    assert got == expected, (path.read_text(), formats)


@pytest.mark.parametrize("seed", range(15))
def test_generated_kernel(seed, tmp_path):
    check(seed, tmp_path)
