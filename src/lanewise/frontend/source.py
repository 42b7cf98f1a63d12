"""Holds on to a function's source from the time it is decorated. Nothing is parsed, so that a cache hit is fast."""

from __future__ import annotations

import linecache
import sys
from types import FunctionType

# Every text that we have seen for a file, newest first: the file may be edited while its old functions are in use.
_versions: dict[str, list[list[str]]] = {}
_MAGIC_FILES = ("<timed exec>", "<magic-timeit>")


class Definition:
    """A function to compile. A kernel keeps its own in the attribute `definition`, where callers find it."""

    __slots__ = ("fastmath", "function")

    def __init__(self, function: FunctionType, fastmath: bool = False) -> None:
        self.function = function
        self.fastmath = fastmath
        named = (function.__globals__.get(name) for name in function.__code__.co_names)
        helpers = [value for value in named if isinstance(value, FunctionType)]
        for each in {each.__code__.co_filename: each for each in (*helpers, function)}.values():
            texts_of(each)


def texts_of(function: FunctionType) -> list[list[str]]:
    """The lines of each known version of the function's file or notebook cell, the present one included."""
    filename = function.__code__.co_filename
    cached = linecache.getlines(filename, function.__globals__)
    linecache.checkcache(filename)
    for lines in (cached, linecache.getlines(filename, function.__globals__) or _command_lines(filename)):
        remember(filename, lines)
    remember(filename, _magic_lines(function))
    return _versions[filename]


def remember(filename: str, lines: list[str]) -> None:
    versions = _versions.setdefault(filename, [])
    if lines and lines not in versions:
        versions.insert(0, lines)


def _command_lines(filename: str) -> list[str]:
    """The program that was given to `python -c`."""
    if filename != "<string>" or sys.argv[:1] != ["-c"]:
        return []
    return sys.orig_argv[-len(sys.argv)].splitlines(keepends=True)


def _magic_lines(function: FunctionType) -> list[str]:
    """The body of a cell that IPython is running under `%%time` or `%%timeit`, which keep no source."""
    if function.__code__.co_filename not in _MAGIC_FILES or "get_ipython" not in function.__globals__:
        return []
    cell: str = function.__globals__["get_ipython"]().history_manager.input_hist_raw[-1]
    return cell.lstrip().splitlines(keepends=True)[1:]
