"""Which kind a result has. NumPy itself is asked, so that its rules aren't written a second time."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache

import numpy as np

from lanewise.numeric.kinds import BOOL, BOOL_, COMPLEX, FLOAT, INT, ScalarKind, dtype_kind


@cache
def loop_dtypes(ufunc: np.ufunc, kinds: tuple[ScalarKind, ...]) -> tuple[np.dtype[np.generic], ...] | None:
    """The dtypes that NumPy converts the operands to, then those of the results. None if it refuses them."""
    operands = [kind.cls if kind.is_python and kind is not BOOL else kind.dtype for kind in kinds]
    try:
        return ufunc.resolve_dtypes((*operands, *[None] * ufunc.nout))
    except TypeError:
        return None


def promoted(kinds: Sequence[ScalarKind]) -> ScalarKind:
    """NumPy's promotion, in which a Python number gives way to a NumPy number of its own category."""
    kind = dtype_kind(np.result_type(*(kind.cls() if kind.is_python else kind.dtype for kind in kinds)))
    assert kind is not None
    return kind


@cache
def meeting(kinds: tuple[ScalarKind, ...]) -> ScalarKind | None:
    """The one kind of a value that has each of these on some path. None if integers would become floats."""
    if all(kind.is_python for kind in kinds):
        return next(kind for kind in (COMPLEX, FLOAT, INT, BOOL) if kind in kinds)
    kind = promoted(kinds)
    if kind.is_float and not any(each.is_float for each in kinds):
        return None
    # A Python int must not start to wrap at a width that it didn't have.
    return INT if INT in kinds and kind.is_integer and kind.bits < 64 else kind


def truth_kind(*kinds: ScalarKind) -> ScalarKind:
    """The kind of a comparison of these."""
    return BOOL if all(kind.is_python for kind in kinds) else BOOL_
