import numpy as np
import pytest

import lanewise as lw
from lanewise.commands.main import main
from lanewise.runtime import cache


@pytest.fixture
def folder(tmp_path, monkeypatch):
    folder = tmp_path / "[bold]my cache"
    monkeypatch.setenv("LANEWISE_CACHE_DIR", str(folder))
    cache.write(cache.key_for("kernel"), None, bytes(5000))
    return folder


def test_info_shows_versions_and_the_cache(folder, capsys):
    assert main(["info"]) == 0
    shown = capsys.readouterr().out
    for expected in (np.__version__, "LLVM", str(folder), "5.1 kB"):
        assert expected in shown


def test_cache_clear_removes_only_our_files(folder):
    (folder / "notes.txt").touch()
    assert main(["cache", "clear"]) == 0
    assert [path.name for path in folder.iterdir()] == ["notes.txt"]


def test_clearing_a_cache_that_was_never_made(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("LANEWISE_CACHE_DIR", str(tmp_path / "absent"))
    assert main(["cache", "clear"]) == 0
    assert "Removed 0" in capsys.readouterr().out


def test_an_unknown_command_shows_the_usage(capsys):
    with pytest.raises(SystemExit):
        main(["frobnicate"])
    assert "usage: lanewise" in capsys.readouterr().err


def test_version(capsys):
    assert main(["--version"]) == 0
    assert capsys.readouterr().out == f"lanewise {lw.__version__}\n"
