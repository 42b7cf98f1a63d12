"""The two reasons for which a `prange` loop doesn't get threads."""

from __future__ import annotations

import linecache

from lanewise.errors import CompileError
from lanewise.ir.instructions import Location


class Serial(Exception):
    """The loop may be right as it is written, but only running it in order is sure to give Python's answer."""


def dependence(cause: str, place: Location, fix: str = "use range here") -> CompileError:
    """The user has declared the iterations independent, and they aren't."""
    text = linecache.getline(place.file, place.line).rstrip()
    return CompileError(cause, fix=fix, filename=place.file, line=place.line, text=text)
