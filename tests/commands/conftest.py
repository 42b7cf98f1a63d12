import subprocess
from pathlib import Path
from typing import NamedTuple

import pytest

from lanewise.commands.main import main


class Outcome(NamedTuple):
    status: int
    output: str
    errors: str


@pytest.fixture
def opt(tmp_path, capsys):
    """Runs `lanewise opt` on text, in this process."""

    def run(text, *flags):
        source = tmp_path / "input.ll"
        source.write_bytes(text.encode())
        status = main(["opt", str(source), *flags])
        return Outcome(status, *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def llvm_opt(tool):
    """The text as `opt-22` writes it. It fails on a warning too, since invalid debug information is only that."""

    def run(text, *flags):
        done = subprocess.run([tool("opt-22"), "-S", *flags], input=text, capture_output=True, text=True)
        assert done.returncode == 0 and "warning" not in done.stderr, done.stderr
        return done.stdout

    return run


@pytest.fixture(scope="session")
def clang(tool):
    """LLVM text for a file of the inputs folder."""

    def run(name, flags):
        source = Path(__file__).parent / "inputs" / name
        command = [
            tool("clang-22"),
            "-S",
            "-emit-llvm",
            "-w",
            "-Xclang",
            "-disable-O0-optnone",
            "-o",
            "-",
            *flags.split(),
        ]
        return subprocess.run([*command, source], capture_output=True, text=True, check=True).stdout

    return run
