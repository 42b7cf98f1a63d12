import os
import subprocess
import sys
import textwrap

import pytest

from lanewise import pipeline


@pytest.fixture
def compilations(monkeypatch):
    """A list that gains the kernel's name each time the compiler makes machine code."""
    names, compiled = [], pipeline.Optimized.compiled

    def counted(self):
        names.append(self.kernel.__name__)
        return compiled(self)

    monkeypatch.setattr(pipeline.Optimized, "compiled", counted)
    return names


@pytest.fixture
def cache_folder(tmp_path, monkeypatch):
    folder = tmp_path / "cache"
    monkeypatch.setenv("LANEWISE_CACHE_DIR", str(folder))
    return folder


@pytest.fixture
def script(tmp_path):
    """Runs a program in a new process, and gives what it printed."""

    def run(source, **environment):
        path = tmp_path / "program.py"
        path.write_text("import numpy as np\nimport lanewise as lw\n" + textwrap.dedent(source))
        done = subprocess.run(
            [sys.executable, path], env=os.environ | environment, capture_output=True, text=True, timeout=120
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    return run
