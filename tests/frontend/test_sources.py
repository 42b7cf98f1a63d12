"""Finding the source of the very function that was decorated."""

import importlib.util
import subprocess
import sys

import pytest
from support.oracle import agrees, compiled, refusal


def _load(path, content):
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    spec = importlib.util.spec_from_loader(path.stem, loader=None)
    module = importlib.util.module_from_spec(spec)
    exec(compile(path.read_bytes(), str(path), "exec"), vars(module))
    return module


def test_lambdas_on_one_line_are_told_apart():
    for function in (lambda x: x + 1, lambda x: x + 1.0, lambda x: x - 1, (lambda k: lambda x: x * k)(5)):
        agrees(function, (3,))


def test_a_method_with_text_at_the_margin():
    class Holder:
        @staticmethod
        def kernel(x):
            """A docstring
at the margin."""  # fmt: skip
            return x * 2

    agrees(Holder.kernel, (3,))


def test_an_edit_after_decoration_is_not_compiled(tmp_path):
    text = "import lanewise as lw\ndef helper(x): return x + {0}\n@lw.jit\ndef kernel(x): return helper(x) * {0}\n"
    old = _load(tmp_path / "edited.py", text.format(2))
    new = _load(tmp_path / "edited.py", "\n\n" + text.format(30))
    (tmp_path / "edited.py").write_text("broken(")
    assert (old.kernel(1), new.kernel(1)) == (6, 930)


@pytest.mark.parametrize("edit", [("+", "-"), ("1", "1.0"), ("    x += x", "x += x")])
def test_an_edit_before_decoration_is_refused(tmp_path, edit):
    text = "def kernel(x):\n    if x:\n        x = x + 1\n        x += x\n    return x\n"
    module = _load(tmp_path / "stale.py", text)
    (tmp_path / "stale.py").write_text(text.replace(*edit))
    assert "has changed since it was imported" in str(refusal(module.kernel, 1))


def test_a_function_that_an_edit_only_moved_is_found(tmp_path):
    text = "from math import pi\nimport numpy as np\ndef kernel(x):\n    return np.sqrt(x) + pi.is_integer()\n"
    module = _load(tmp_path / "moved.py", text)
    (tmp_path / "moved.py").write_text("# A new\n# comment\n" + text)
    agrees(module.kernel, (4.0,))


def test_tabs_crlf_a_byte_order_mark_and_a_path_with_spaces(tmp_path):
    text = "def kernel(größe):\r\n\tif größe:\r\n\t\treturn größe * 2\r\n\x0c\r\n\treturn 0"
    agrees(_load(tmp_path / "a file.py", text.encode("utf-8-sig")).kernel, (4,))


def test_a_function_without_source_is_refused():
    namespace = {}
    exec("def kernel(x): return x", namespace)
    assert "can't be found" in str(refusal(namespace["kernel"], 1))


def test_a_program_on_the_command_line():
    program = "import lanewise as lw\n@lw.jit\ndef f(x):\n    return x * 2\nprint(f(21))"
    assert subprocess.run([sys.executable, "-c", program, "extra"], capture_output=True, text=True).stdout == "42\n"


def test_ipython_cells_and_their_redefinition(tmp_path, monkeypatch):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])  # the shell replaces it
    shell = pytest.importorskip("IPython.core.interactiveshell").InteractiveShell()
    for factor in (2, 3):
        shell.run_cell(f"import math\n%cd -q .\ndef kernel(x):\n    return math.sqrt(x) * {factor}").raise_error()
        assert compiled(shell.user_ns["kernel"])(4) == 2 * factor
    timed = "%%time\nimport lanewise as lw\n@lw.jit\ndef timed(x):\n    return x + 1"
    shell.run_cell(timed, store_history=True).raise_error()
    shell.run_cell("result = timed(4)", store_history=True).raise_error()
    assert shell.user_ns["result"] == 5
