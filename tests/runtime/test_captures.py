"""A kernel sees what its globals and closure hold now."""

import types
import weakref
from collections import namedtuple

import numpy as np
import pytest

import lanewise as lw

GAIN = 2
TABLE = np.arange(4.0)
settings = types.SimpleNamespace(offset=1.0)
constants = types.ModuleType("constants")
constants.LIMIT = 3


def helper(x, step=1):
    return x + step * GAIN


@pytest.fixture
def rebind(monkeypatch):
    return lambda name, value: monkeypatch.setitem(globals(), name, value)


def test_a_global_that_keeps_changing_costs_one_more_compile(rebind, compilations):
    kernel = lw.jit(cache=False)(lambda x: x * GAIN)
    for gain in range(2, 20):
        rebind("GAIN", gain)
        assert kernel(10) == 10 * gain
    assert len(compilations) == 2
    rebind("GAIN", 0.5)
    assert repr(kernel(10)) == "5.0"


def test_equal_values_of_another_type_or_sign_differ(rebind):
    kernel = lw.jit(lambda: GAIN)
    for gain in (0, False, 0.0, -0.0, np.float32(0), (0, 1), (0, 1.0)):
        rebind("GAIN", gain)
        assert repr(kernel()) == repr(gain)


def test_other_globals_may_change_freely(rebind, compilations):
    kernel = lw.jit(cache=False)(lambda x: abs(x) * GAIN)
    for number in range(5):
        rebind("unrelated", number)
        assert kernel(-3) == 6
    assert len(compilations) == 1


def test_a_closure_variable():
    scale = 2.0
    kernel = lw.jit(lambda x: x * scale)
    for scale in (2.0, 3.0, 4.0, np.float32(0.1)):
        assert repr(kernel(1.5)) == repr(1.5 * scale)


def test_a_global_array_may_be_changed_or_replaced(rebind, compilations):
    kernel = lw.jit(cache=False)(lambda i: TABLE[i])
    rebind("TABLE", np.arange(4.0))
    assert kernel(-1) == 3
    TABLE[-1] = 7
    assert kernel(-1) == 7
    old = weakref.ref(TABLE)
    globals()["TABLE"] = np.arange(9.0)
    assert kernel(-1) == 8
    assert old() is None and len(compilations) == 1
    globals()["TABLE"] = np.arange(9, dtype=np.int8)[::2]
    assert repr(kernel(1)) == "np.int8(2)"


def test_an_argument_may_overlap_a_global_array(rebind):
    @lw.jit
    def follow(out):
        for i in range(len(out)):
            out[i] = TABLE[i] + 1

    rebind("TABLE", np.zeros(101))
    follow(TABLE[1:])
    assert TABLE.tolist() == list(range(101))


def test_a_helper_and_what_it_captures(rebind, monkeypatch):
    kernel = lw.jit(lambda x: helper(x))
    assert kernel(0) == 2
    rebind("GAIN", 5)
    assert kernel(0) == 5
    monkeypatch.setattr(helper, "__defaults__", (10,))
    assert kernel(0) == 50
    monkeypatch.setattr(helper, "__code__", (lambda x, step=1: x - step).__code__)
    assert kernel(0) == -10
    rebind("helper", lw.jit(lambda x: x + 99))
    assert kernel(0) == 99


def test_a_builtin_may_be_shadowed_later(rebind):
    kernel = lw.jit(lambda x: abs(x))
    assert kernel(-1) == 1
    rebind("abs", lambda x: x - 1)
    assert kernel(-1) == -2


def test_attributes_of_modules_and_objects(monkeypatch):
    kernel = lw.jit(lambda x: x + constants.LIMIT + settings.offset)
    assert kernel(0) == kernel(0) == 4
    monkeypatch.setattr(constants, "LIMIT", 30)
    assert kernel(0) == 31
    for offset in (2.0, 3.0):
        monkeypatch.setattr(settings, "offset", offset)
        assert kernel(0) == kernel(x=0) == 30 + offset


def test_a_deleted_global_is_an_error_and_no_crash(monkeypatch):
    kernel = lw.jit(lambda i: TABLE[i])
    kernel(0)
    monkeypatch.delitem(globals(), "TABLE")
    with pytest.raises((lw.CompileError, NameError), match="TABLE"):
        kernel(0)


def test_a_value_that_changes_while_compiling_is_not_built_in():
    class Clock:
        now = 0

        @property
        def tick(self):
            self.now += 1
            return self.now

    clock = Clock()
    kernel = lw.jit(lambda: clock.tick)
    assert [kernel() - clock.now for _ in range(3)] == [0, 0, 0]


def test_a_class_that_is_defined_again(rebind):
    kernel = lw.jit(lambda x: Result(x))  # noqa: F821
    for _ in range(2):
        cls = namedtuple("Result", "value")
        rebind("Result", cls)
        assert type(kernel(1)) is cls


def test_functions_as_arguments_bring_their_captures(compilations):
    def adder(amount):
        return lambda x: x + amount

    kernel = lw.jit(lambda function, x: function(x))
    functions = [adder(1), lw.jit(adder(2)), adder(1), abs]
    assert [kernel(function, -10) for function in functions * 2] == [-9, -8, -9, 10] * 2
    assert len(compilations) == 3
