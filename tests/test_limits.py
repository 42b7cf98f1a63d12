"""Large and deep inputs compile, those past a limit are refused, and a source file may be saved in any way."""

import gc
import inspect
import io
import re
import runpy
import sys
from pathlib import Path

import numpy as np
import pytest

import lanewise as lw
from lanewise import limits
from lanewise.commands.main import main
from lanewise.frontend import emitter, translate
from lanewise.ir.parser import ParseError, read_module


@pytest.fixture
def define(tmp_path):
    def function(source):
        (tmp_path / "generated.py").write_text(source)
        return runpy.run_path(str(tmp_path / "generated.py"))["f"]

    return function


def long_sum(terms):
    return "def f(x):\n    return x" + " + x" * terms


def elif_chain(arms):
    return (
        "def f(x):\n    if x < 0: x = 0.0\n"
        + "".join(f"    elif x < {k}: x *= {k}\n" for k in range(arms))
        + "    return x"
    )


def call_chain(depth, body="g(x) + 1"):
    helpers = (f"def f{k + 1}(x): return {body.replace('g', f'f{k}')}\n" for k in range(depth))
    return f"def f0(x): return x\n{''.join(helpers)}f = f{depth}"


def doubling(first, line):
    return f"def f(x):\n    t = {first}\n" + f"    {line}\n" * 40


def test_the_manual_states_each_limit():
    stated = re.findall(r"\| ([\d,]+) \|", (Path(__file__).parents[1] / "docs" / "limits.md").read_text())
    assert sorted(stated) == sorted(f"{value:,}" for name, value in vars(limits).items() if re.match("[A-Z]+_", name))


@pytest.mark.parametrize("source", [long_sum(1000), elif_chain(400), call_chain(450)], ids=["sum", "elif", "calls"])
def test_deep_kernels_compile_even_at_the_bottom_of_the_stack(define, source):
    function, limit = define(source), sys.getrecursionlimit()
    kernel = lw.jit(function)

    def descend(levels):
        return descend(levels - 1) if levels else kernel(7.5)

    gc.collect()  # so that no finalizer runs down there
    assert descend(limit - len(inspect.stack(0)) - 40) == function(7.5)
    assert sys.getrecursionlimit() == limit


REFUSED = {
    "syntax": (long_sum(limits.DEEPEST_SYNTAX), "nested too deeply"),
    "calls": (call_chain(limits.DEEPEST_CALLS + 1), "over 500 levels"),
    "calls in deep expressions": (call_chain(100, "g(x)" + " + 1" * 100), "nested too deeply"),
    "exponential inlining": (call_chain(40, "g(x) + g(x)"), "over 200 calls"),
    "exponential unrolling": (
        "def f(x):\n" + "".join(f"{' ' * k}for _ in (1, 2, 3, 4):\n" for k in range(1, 16)) + " " * 16 + "x += 1",
        "over 30,000 operations",
    ),
    "nested tuples": (doubling("x,", "t = t, t"), "tuple is too large"),
    "squares": (doubling("3", "t *= t"), "constant is too large"),
    "power": ("def f(x):\n    return 9**9**9", "constant is too large"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_kernel_past_a_limit_gets_a_short_refusal(define, monkeypatch, name):
    source, cause = REFUSED[name]
    if name.startswith("exponential"):  # the real limits take some seconds to reach
        monkeypatch.setattr(emitter, "MOST_OPERATIONS", 30_000)
        monkeypatch.setattr(translate, "MOST_INLINED_CALLS", 200)
    with pytest.raises(lw.CompileError, match=cause) as refusal:
        lw.jit(define(source))(1.0)
    assert len(str(refusal.value)) < 3000


def named_types(count, order, fields="%t{0}"):
    lines = [f"%t{k + 1} = type {{ {fields.format(k)} }}" for k in range(count)]
    use = f"define ptr @f(ptr %p) {{ %q = getelementptr %t{count}, ptr %p, i64 1 store i8 0, ptr %q store i8 0, ptr %p"
    return "\n".join(["%t0 = type { i8 }", *order(lines), use, "ret ptr %q }"])


def nested_metadata(depth):
    return "!named = !{!0}\n!0 = " + "!{" * depth + "}" * depth


@pytest.mark.parametrize(
    "text",
    [
        *(named_types(240, order) for order in (list, reversed)),
        named_types(60, list, "%t{0}, %t{0}"),
        nested_metadata(240),
        "!named = !{!0}\n!5000 = !{}\n" + "".join(f"!{k} = !{{!{k + 1}}}\n" for k in range(5000)),
    ],
    ids=["types", "types used first", "doubling types", "nested metadata", "chained metadata"],
)
def test_deep_llvm_text_is_optimized(tmp_path, text):
    (tmp_path / "deep.ll").write_text(text)
    assert main(["opt", str(tmp_path / "deep.ll"), "-o", str(tmp_path / "out.ll")]) == 0


@pytest.mark.parametrize(
    "text",
    [named_types(260, list), named_types(2400, reversed), nested_metadata(260)],
    ids=["types", "types used first", "metadata"],
)
def test_llvm_text_past_the_depth_is_refused(text):
    with pytest.raises(ParseError, match="over 250 levels"):
        read_module(io.BytesIO(text.encode()), "deep.ll")


def nested_loops(depth):
    heads = "".join(f"h{k}: br label %h{k + 1} " for k in range(depth))
    tails = "".join(f"t{k + 1}: br i1 %c, label %h{k}, label %t{k} " for k in range(depth))
    return f"br label %h0 {heads} h{depth}: br label %t{depth} {tails} t0: ret i8 0"


@pytest.mark.parametrize(
    ("body", "status", "message"),
    [
        (nested_loops(210), 0, "nested over 200 deep"),
        ("%a = udiv i8000000 -7, 77 %b = trunc i8000000 %a to i8 ret i8 %b", 0, "passed through"),
        ("%a = extractvalue [4000000000 x i8] zeroinitializer, 7 ret i8 %a", 0, ""),
        ("ret i8 " + "9" * 100_000, 1, "too long"),
    ],
    ids=["loops", "integer", "array", "digits"],
)
def test_little_text_never_means_much_work(tmp_path, capsys, body, status, message):
    (tmp_path / "f.ll").write_text(f"define i8 @f(i1 %c) {{ {body} }}")
    assert main(["opt", str(tmp_path / "f.ll")]) == status
    assert message in capsys.readouterr().err


def test_a_syntax_error_is_named_without_a_traceback(tmp_path, capsys):
    (tmp_path / "broken.py").write_text("\ndef f(:")
    assert main(["explain", f"{tmp_path}/broken.py:f"]) == 1
    assert "broken.py, line 2" in capsys.readouterr().err


def test_an_endless_file_is_refused(capsys):
    assert main(["opt", "/dev/zero"]) == 1
    assert "over 32 MB" in capsys.readouterr().err


SOURCE = """import lanewise as lw

def größe(µ):
    return µ * 2  # µ is spelled otherwise once Python has normalized it

@lw.jit
def glätten(données, é):
    for i in range(len(données)):
        données[i] = größe(données[i + é])
"""
SAVED = {
    "tabs": SOURCE.replace("    ", "\t").encode(),
    "CRLF and a byte-order mark": SOURCE.replace("\n", "\r\n").encode("utf-8-sig"),
    "CR": SOURCE.replace("\n", "\r").encode(),
    "Latin-1": ("# coding: latin-1\n" + SOURCE.replace("\n\n", "\n", 1)).encode("latin-1"),
    "form feeds": SOURCE.replace("\n\n", "\n\f\n").replace("spelled", "\f\u2028").rstrip().encode(),
}


@pytest.mark.parametrize("way", SAVED)
def test_a_source_file_may_be_saved_in_any_way(tmp_path, capsys, monkeypatch, way):
    monkeypatch.setattr(sys, "path", list(sys.path))
    path = tmp_path / "mes données: 2" / "le filtre.py"
    path.parent.mkdir()
    path.write_bytes(SAVED[way])
    kernel, values = runpy.run_path(str(path))["glätten"], np.arange(3.0)
    with pytest.raises(IndexError, match=r"in glätten at .*le filtre\.py, line 9"):
        kernel(values, é=1)
    assert values.tolist() == [2, 4, 2]
    reference = [f"{path}:glätten", "float64[:]", "int"]
    assert main(["explain", *reference]) == main(["build", *reference, "--target", "c", "-o", str(path.parent)]) == 0
    assert "glätten(données" in capsys.readouterr().out
