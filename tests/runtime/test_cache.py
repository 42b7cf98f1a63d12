"""The disk cache."""

import os
import stat
from collections import namedtuple

import numpy as np
import pytest

import lanewise as lw
from lanewise.runtime import cache

Pair = namedtuple("Pair", "first second")
OFFSET = 1


class Refused(Exception):
    pass


def helper(x):
    return x + OFFSET


def function(a, i):
    if i == 99:
        raise Refused("no")
    return Pair(helper(a[i]), a[1:]), None


def call(index=1, **options):
    """As a new process would: with a kernel that has compiled nothing."""
    return lw.jit(**options)(function)(np.arange(3.0), index)[0].first


def files(folder):
    return [path for path in folder.rglob("*") if path.is_file()]


def test_an_entry_has_all_that_a_call_needs(cache_folder, compilations):
    assert call() == call() == 2
    with pytest.raises(IndexError, match="index 7"):
        call(7)
    with pytest.raises(Refused, match=r"^no$"):
        call(99)
    assert len(compilations) == 1


def test_the_key_covers_captures_callees_options_and_the_processor(cache_folder, compilations, monkeypatch):
    assert call() == 2
    monkeypatch.setitem(globals(), "OFFSET", 2)
    assert call() == 3
    monkeypatch.setitem(globals(), "OFFSET", 1)
    assert call() == 2 and len(compilations) == 2
    monkeypatch.setitem(globals(), "helper", lambda x: x * 10)
    assert call() == call(fastmath=True) == call(simd=False) == 10
    monkeypatch.setenv("LANEWISE_CPU", "generic")
    call()
    monkeypatch.setattr(cache, "_software", lambda: "another version")
    call()
    assert len(compilations) == 7


@pytest.mark.parametrize(
    "argument", [None, "text", np.float32, np.dtype("u1"), np.sqrt, helper, lw.Q(1, 7), Pair(1, ())]
)
def test_a_constant_argument_does_not_prevent_caching(cache_folder, compilations, argument):
    for _ in range(2):
        assert lw.jit(lambda x, _: x + 1)(1, argument) == 2
    assert len(compilations) == 1


def test_it_can_be_turned_off(cache_folder):
    kernel = lw.jit(cache=False)(lambda x: x + 1)
    assert kernel(1) == 2 and not cache_folder.exists()


@pytest.mark.parametrize("damage", [lambda data: data[:-9], lambda data: data[:-9] + bytes([255] * 9), lambda _: b""])
def test_a_damaged_entry_costs_a_compile(cache_folder, compilations, damage):
    call()
    for path in files(cache_folder):
        path.write_bytes(damage(path.read_bytes()))
    assert call() == call() == 2
    assert len(compilations) == 2


def test_an_unusable_folder_costs_a_compile(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("LANEWISE_CACHE_DIR", str(tmp_path / "file" / "cache"))
    assert call() == call() == 2


def test_a_failed_write_leaves_nothing_behind(cache_folder, monkeypatch):
    def full_disk(*_):
        raise OSError("No space left on device")

    monkeypatch.setattr(os, "replace", full_disk)
    assert call() == 2
    assert files(cache_folder) == []


def test_a_disk_that_fills_in_mid_write_costs_a_compile(cache_folder, script):
    program = """
        import resource

        resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500))
        print(lw.jit(lambda n: np.ones(n))(2))
        """
    assert script(program, PYTHONDONTWRITEBYTECODE="1") == "[1. 1.]"
    assert all(cache.read(path.stem) for path in files(cache_folder))


def test_it_is_private_and_trusts_only_private_entries(cache_folder):
    key = cache.key_for("entry")
    cache.write(key, [1], b"code")
    assert cache.read(key) == ([1], b"code")
    assert {stat.S_IMODE(path.stat().st_mode) & 0o077 for path in (cache_folder, *cache_folder.rglob("*"))} == {0}
    files(cache_folder)[0].chmod(0o666)
    assert cache.read(key) is None


def test_the_least_recently_used_entries_go_when_it_is_full(cache_folder, monkeypatch):
    monkeypatch.setattr(cache, "LIMIT_BYTES", 16 * 50_000)
    keys = [f"a{number}" for number in range(4)]
    for age, key in enumerate(keys[:3]):
        cache.write(key, None, bytes(10_000))
        os.utime(cache._path(key), (age, age))
    cache.read(keys[0])
    cache.write(keys[3], None, bytes(10_000))
    assert [cache.read(key) is not None for key in keys] == [True, False, True, True]


def test_a_wrap_warning_is_given_again_on_a_hit(cache_folder, compilations):
    def brightness(pixels):
        total = 0
        for i in range(len(pixels)):
            total += pixels[i]
        return total

    for _ in range(2):
        with pytest.warns(lw.WrapWarning):
            lw.jit(brightness)(np.ones(3, np.uint8))
    assert len(compilations) == 1


def test_a_new_process_loads_no_compiler(cache_folder, script):
    program = """
        import sys

        @lw.jit
        def doubled(a, factor=2):
            out = np.empty(len(a))
            for i in lw.prange(len(a)):
                out[i] = a[i] * factor
            return out

        print(doubled(np.arange(3.0)), "lanewise.ir" in sys.modules)
        """
    assert [script(program), script(program)] == ["[0. 2. 4.] True", "[0. 2. 4.] False"]
    assert script(program.replace("] * factor", "] + factor")) == "[2. 3. 4.] True"


def scaled(x):
    return x * 0.1


@pytest.mark.skipif(not hasattr(np.add, "__dict__"), reason="needs NumPy 2.2")
def test_the_key_covers_the_signatures_of_a_ufunc_that_is_called(cache_folder, monkeypatch):
    function = scaled
    for code in "fd":
        monkeypatch.setitem(globals(), "scaled", lw.vectorize([f"{code}->{code}"])(function))
        assert lw.jit(lambda a: scaled(a))(np.ones(3, np.float32)).dtype.char == code
