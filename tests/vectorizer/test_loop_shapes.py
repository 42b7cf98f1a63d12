"""Each shape of loop is vectorized, and gives what the undecorated function does at every awkward trip count."""

import numpy as np
import pytest
from support.loop_shapes import SHAPES, Data

import lanewise as lw
from lanewise.vectorizer import driver

TRIP_COUNTS = (0, 1, 2, 3, 4, 7, 8, 9, 15, 16, 17, 31, 33, 63, 64, 65, 100, 127, 129, 257, 600)
each_shape = pytest.mark.parametrize("shape", SHAPES, ids=lambda shape: shape.kernel.__name__)


def outcome(function, arguments):
    """As text, which tells the zeros apart and takes NaN as equal to itself."""
    try:
        with np.errstate(all="ignore"):
            result = np.array(function(*arguments), object).tolist()
    except (IndexError, OverflowError, ZeroDivisionError) as error:
        result = type(error)
    return repr([result, *(np.asarray(argument).tolist() for argument in arguments)])


def assert_same_as_python(shape):
    kernel = lw.jit(shape.kernel, cache=False)
    for trips in TRIP_COUNTS:
        expected, actual = (outcome(each, shape.arguments(Data(trips), trips)) for each in (shape.kernel, kernel))
        assert actual == expected, f"at {trips} trips"


@each_shape
def test_is_vectorized_for_avx2(shape, monkeypatch):
    monkeypatch.setenv("LANEWISE_CPU", "haswell")
    loops = lw.jit(shape.kernel).explain(*shape.arguments(Data(0), 100)).loops
    assert any(loop.vectorized and shape.note in loop.reason for loop in loops), loops


@each_shape
def test_compiles_for_avx512(shape, monkeypatch):
    monkeypatch.setenv("LANEWISE_CPU", "x86-64-v4")
    assembly = lw.jit(shape.kernel).asm(*shape.arguments(Data(0), 100))
    assert "%zmm" in assembly or "%ymm" in assembly


@each_shape
@pytest.mark.parametrize("cpu", ["native", "haswell", "x86-64"])
def test_same_as_python(shape, cpu, monkeypatch):
    monkeypatch.setenv("LANEWISE_CPU", cpu)
    assert_same_as_python(shape)


@each_shape
@pytest.mark.parametrize(("lanes", "interleave"), [(1, 3), (2, 2)])
def test_same_as_python_at_a_forced_width(shape, lanes, interleave, monkeypatch):
    forced = driver.Options(lanes=lanes, interleave=interleave)
    vectorize = driver.vectorize
    monkeypatch.setattr("lanewise.pipeline.vectorize", lambda function, target, _: vectorize(function, target, forced))
    assert_same_as_python(shape)
