"""`lw.iso` against what code from clang computes at run time. Its constant evaluator has faults, so isn't asked."""

import ctypes
import itertools
import operator
import random
import subprocess
from fractions import Fraction

import numpy as np
import pytest
from support.fixed_oracle import exact, random_raws

import lanewise as lw
from lanewise import iso

NAMES = [
    "".join(parts) for parts in itertools.product(("", "Sat"), ("", "U"), ("Short", "", "Long"), ("Fract", "Accum"))
]
OPERATORS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}


def c_name(name):
    words = {"Sat": "_Sat ", "U": "unsigned ", "Short": "short ", "Long": "long ", "Fract": "_Fract", "Accum": "_Accum"}
    return "".join(spelling for word, spelling in words.items() if word in name)


def cases(types, rng):
    """A C expression of `a` and `b`, their types, the same in Python, and its value if nothing were rounded."""
    pairs = list(itertools.product(NAMES, NAMES))
    for left, right in [*zip(NAMES, NAMES, strict=True), *rng.sample(pairs, 70)]:
        for symbol, function in OPERATORS.items():
            yield f"a {symbol} b", left, right, function, function
    for left, right in rng.sample(pairs, 150):
        yield f"({c_name(right)})a", left, right, lambda a, b: b.format(a), lambda a, b: a
    for name in NAMES:
        fmt = getattr(types, name)
        for symbol, function in OPERATORS.items():
            yield f"a {symbol} b", name, "int", function, function
        yield "b - a", name, "int", lambda a, b: b - a, lambda a, b: b - a
        yield "-a", name, "int", lambda a, b: -a, lambda a, b: -a
        yield "a << 3", name, "int", lambda a, b: a << 3, lambda a, b: a * 8
        yield "a >> 3", name, "int", lambda a, b: a >> 3, lambda a, b: a / 8
        if fmt.frac_bits < fmt.width or types is iso.padded:  # else clang shifts by the whole width, which is poison
            yield "(long)a", name, "int", lambda a, b: lw.Q(64, 0)(int(a)), lambda a, b: a
        yield f"({c_name(name)})b", name, "int", lambda a, b, fmt=fmt: fmt(b), lambda a, b: b
        yield f"({c_name(name)})b", name, "double", lambda a, b, fmt=fmt: fmt(b), lambda a, b: b
        yield "a += b", name, rng.choice(NAMES), operator.iadd, operator.add


def compile_cases(clang, folder, all_cases, padded):
    functions = []
    for number, (expression, left, right, _, _) in enumerate(all_cases):
        a, b = (c_name(name) or name for name in (left, right))
        functions.append(
            f"int case{number}({a} *pa, {b} *pb, void *out) {{ {a} a = *pa; {b} b = *pb;"
            f" __typeof__({expression}) r = ({expression}); __builtin_memcpy(out, &r, sizeof r); return sizeof r; }}"
        )
    (folder / "cases.c").write_text("\n".join(functions))
    padding = ["-Xclang", "-fpadding-on-unsigned-fixed-point"] * padded
    subprocess.run(
        [clang, "-ffixed-point", *padding, "-shared", "-fPIC", "cases.c", "-o", "cases.so"], cwd=folder, check=True
    )
    return ctypes.CDLL(str(folder / "cases.so"))


def operands(types, name, rng):
    """Values, each with its bytes."""
    if name == "int":
        return [(n, np.int32(n).tobytes()) for n in (1, -1, 2, 0, 3, -7, 100, -(2**31), 2**31 - 1, 40000)]
    if name == "double":
        floats = [rng.uniform(-1, 1) * scale for scale in (1, 1, 1, 1, 1e-3, 1e-3, 200, 200, 5e4, 1e12)]
        return [(value, np.float64(value).tobytes()) for value in floats]
    fmt = getattr(types, name)
    raws = random_raws(rng, fmt, 10)
    return [(fmt.from_raw(raw), raw.to_bytes(8, "little", signed=fmt.signed)) for raw in rng.sample(raws, 10)]


def is_defined(true_value, result, *types):
    """C leaves overflow undefined unless the type saturates."""
    return all(fmt.overflow == "saturate" or fmt.min <= true_value <= fmt.max for fmt in (result.format, *types))


@pytest.mark.parametrize("padded", [False, True])
def test_results_equal_clangs(tool, tmp_path, padded):
    rng, types = random.Random(padded), iso.padded if padded else iso
    all_cases = list(cases(types, rng))
    library = compile_cases(tool("clang-22"), tmp_path, all_cases, padded)
    compared = 0
    for number, (expression, left, right, function, ideal) in enumerate(all_cases):
        for (a, a_bytes), (b, b_bytes) in zip(operands(types, left, rng), operands(types, right, rng), strict=True):
            if "/" in expression and b == 0:
                continue
            result = function(a, b)
            true_value = ideal(exact(a), exact(b) if isinstance(b, lw.Fixed) else Fraction(b))
            if is_defined(true_value, result, *([(a + b).format] if "+=" in expression else [])):
                out = ctypes.create_string_buffer(8)
                size = getattr(library, f"case{number}")(a_bytes, b_bytes, out)
                theirs = int.from_bytes(out.raw[:size], "little", signed=result.format.signed)
                assert (result.raw, result.format.width + 7 >> 3) == (theirs, size), (expression, a, b)
                compared += 1
    assert compared > 6000


def test_the_24_types():
    assert sorted(iso.__all__) == sorted([*NAMES, "padded"])
    assert (iso.UFract.frac_bits, iso.padded.UFract.frac_bits, iso.padded.Fract) == (16, 15, iso.Fract)
    assert (iso.UShortAccum(1) * iso.SatLongFract(0.5)).format is iso.SatShortAccum
    assert abs(iso.Fract(-1)) == iso.Fract.max
    with pytest.raises(TypeError, match="different padding"):
        iso.UFract(0) + iso.padded.UFract(0)
    with pytest.raises(AttributeError, match="no type 'Float'"):
        _ = iso.Float


def mixed_arithmetic(a, b, n, out):
    for i in range(len(a)):
        x = a[i]
        x += b[i]
        out[i, 0], out[i, 1], out[i, 2], out[i, 3] = x, a[i] - b[i], a[i] * b[i], a[i] * n
        out[i, 4], out[i, 5], out[i, 6] = -a[i], a[i] << 2, a[i] / b[i] if b[i] else (a[i] + b[i]) / n


@pytest.mark.parametrize(
    ("left", "right"),
    [
        (iso.SatFract, iso.Fract),
        (iso.Accum, iso.UShortFract),
        (iso.SatULongAccum, iso.SatLongFract),
        (iso.padded.SatUFract, iso.padded.UFract),
        (iso.padded.UAccum, iso.padded.ULongFract),
    ],
    ids=repr,
)
def test_kernels_and_arrays_follow_the_scalars(left, right):
    rng = random.Random(2)
    a, b = (fmt.from_raw(rng.sample(random_raws(rng, fmt, 70), 70)) for fmt in (left, right))
    expected, got = (lw.Q(34, 32).zeros((70, 7)) for _ in range(2))
    mixed_arithmetic(a, b, -3, expected)
    lw.jit(mixed_arithmetic)(a, b, -3, got)
    assert got.raw.tolist() == expected.raw.tolist()
    assert ((a * b).format, (a * b).tolist()) == ((a[0] * b[0]).format, expected[:, 2].tolist())
    assert (a[:9] * -3).tolist() == expected[:9, 3].tolist()
    assert (a[:9] / 3).tolist() == [x / 3 for x in a[:9]]
