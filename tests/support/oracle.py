"""Compares a kernel with the same function undecorated: its result, its exception, and what it left in its arrays."""

import copy
import warnings

import numpy as np
import pytest

import lanewise as lw


def compiled(function, **options):
    return function if hasattr(function, "py_func") else lw.jit(cache=False, **options)(function)


def agrees(function, *calls, ulps=0, rtol=0, types=True, excused=None):
    """Each call is a tuple of arguments. `excused(arguments, expected, actual)` may accept a documented difference."""
    kernel = compiled(function)
    assert calls
    with warnings.catch_warnings(action="ignore"):
        for arguments in calls:
            theirs, ours = _copied(arguments), _copied(arguments)
            expected, actual = outcome(kernel.py_func, theirs), outcome(kernel, ours)
            if isinstance(actual, lw.CompileError):
                raise actual
            if not same(expected, actual, ulps, rtol, types) and not (excused and excused(arguments, expected, actual)):
                pytest.fail(f"for {arguments!r}, Python gives {expected!r} and the kernel {actual!r}")
            assert same(theirs, ours, ulps, rtol), f"for {arguments!r}, Python leaves {theirs!r}, the kernel {ours!r}"


def refusal(function, *arguments):
    with pytest.raises(lw.CompileError) as caught:
        compiled(function)(*arguments)
    return caught.value


def outcome(function, arguments):
    try:
        return function(*arguments)
    except Exception as error:
        return error


def same(expected, actual, ulps=0, rtol=0, types=True):
    if isinstance(expected, Exception) or isinstance(actual, Exception):
        return _public_class(expected) is type(actual)
    if types and type(expected) is not type(actual):
        return False
    if isinstance(expected, tuple | list):
        pairs = zip(expected, actual, strict=False)
        return len(expected) == len(actual) and all(same(*pair, ulps, rtol, types) for pair in pairs)
    if not isinstance(expected, float | complex | np.inexact | np.ndarray):
        return bool(expected == actual)
    expected, actual = np.asarray(expected), np.asarray(actual)
    if expected.shape != actual.shape or (types and expected.dtype != actual.dtype):
        return False
    if expected.dtype.kind == "c":
        close = np.abs(expected - actual) <= ulps * np.spacing(np.abs(expected)) + rtol * np.abs(expected)
        exact = _same_floats(expected.real, actual.real) & _same_floats(expected.imag, actual.imag)
        return bool(np.all(exact | (close & bool(ulps or rtol))))
    if expected.dtype.kind != "f":
        return bool(np.all(expected == actual))
    close = np.abs(expected - actual) <= ulps * np.spacing(np.abs(expected)) + rtol * np.abs(expected)
    return bool(np.all(_same_floats(expected, actual) | (close & bool(ulps or rtol) & np.isfinite(expected))))


def _same_floats(a, b):
    return (a == b) & (np.signbit(a) == np.signbit(b)) | (a != a) & (b != b)


def _public_class(value):
    """NumPy raises private subclasses of MemoryError and TypeError."""
    return next(cls for cls in type(value).__mro__ if not cls.__module__.startswith("numpy._"))


def _copied(arguments):
    """Copies that have the same strides, and overlap as the originals do."""
    copies = {}

    def copied(value):
        if type(value) is tuple:
            return tuple(map(copied, value))
        if not isinstance(value, np.ndarray):
            return copy.copy(value) if isinstance(value, list) else value
        owner = value
        while isinstance(owner.base, np.ndarray):
            owner = owner.base
        buffer = copies.setdefault(id(owner), np.array(owner.ravel("K")))
        offset = value.ctypes.data - owner.ctypes.data if value.size else 0
        view = np.ndarray(value.shape, value.dtype, buffer, offset, value.strides if value.size else None)
        view.flags.writeable = value.flags.writeable
        return view

    return copied(tuple(arguments))
