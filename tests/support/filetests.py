"""Tests of passes, written as LLVM text.

Each function `@f` is given to the passes, and must come out as `@f.expected`, apart from the names of its values and
blocks. Where there is no `@f.expected`, it must not change. A comment `; run: f(1, 2) == 3` is checked on the
interpreter, before the passes and after them.
"""

import ast
import re
from pathlib import Path

import pytest

from lanewise.ir.parser import parse_module
from lanewise.ir.printer import print_function
from lanewise.ir.verifier import verify
from lanewise.semantics.interpreter import interpret

EXPECTED = ".expected"


def parse_function(text):
    """The last function that the text defines."""
    return [function for function in parse_module(text).functions.values() if function.blocks][-1]


def body_text(function):
    """The function's body, with numbers in place of names."""
    items = [*function.arguments, *function.blocks, *function.instructions()]
    names = [item.name for item in items]
    for item in items:
        item.name = ""
    text = print_function(function).partition("\n")[2]
    for item, name in zip(items, names, strict=True):
        item.name = name
    return text


def check(text, *passes, filename="<text>"):
    module = parse_module(text, filename)
    functions = {name: each for name, each in module.functions.items() if each.blocks and not name.endswith(EXPECTED)}
    assert functions, "there is no function to test"
    check_runs(text, module)
    for name, function in functions.items():
        expected = body_text(module.functions.get(name + EXPECTED, function))
        for run in passes:
            before = body_text(function)
            changed = run(function)
            verify(function)
            assert changed or body_text(function) == before, f"{run.__name__} changed @{name}, but said it didn't"
        assert body_text(function) == expected, f"@{name} came out as:\n{print_function(function)}"
    check_runs(text, module)


def filetest(folder, *passes):
    """A test for each `.ll` file of a folder: `test_gvn = filetest(Path(__file__).parent / "gvn", number_values)`."""
    paths = sorted(Path(folder).glob("*.ll"))
    assert paths, f"{folder} has no .ll files"

    @pytest.mark.parametrize("path", paths, ids=lambda path: path.stem)
    def test(path):
        check(path.read_text(), *passes, filename=str(path))

    return test


def check_runs(text, module):
    for name, arguments, result in re.findall(r"^; run: ([\w.]+)\((.*)\) == (.+)$", text, re.MULTILINE):
        actual = interpret(module.functions[name], *ast.literal_eval(f"[{arguments}]"))
        assert actual == ast.literal_eval(result), f"{name}({arguments}) gave {actual}, not {result}"
