"""The two decorators."""

from __future__ import annotations

import copyreg
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from lanewise.kernel import Kernel, jit
from lanewise.runtime.fingerprints import find
from lanewise.runtime.ufunc_api import new_ufunc, promoter_of
from lanewise.ufuncs.loops import loop_kernel
from lanewise.ufuncs.promotion import Promoter
from lanewise.ufuncs.signatures import core_ranks, dtypes_of

_Function = Callable[..., object]
_Signatures = str | Sequence[str]


def vectorize(first: _Function | _Signatures = (), /, *, identity: object = None, **options: Any) -> Any:
    """Makes a NumPy ufunc of a function of numbers. Use it bare, or with the only signatures that it should have.

    `identity` is where `reduce` starts, or "reorderable" if there is no such value but any order will do. The other
    options are those of `jit`.
    """
    if callable(first):
        return _make(jit(first, **options), None, (), identity)
    return lambda function: _make(jit(function, **options), None, first, identity)


def guvectorize(first: _Signatures, layout: str | None = None, /, **options: Any) -> Callable[[_Function], np.ufunc]:
    """Makes a generalized ufunc, from a layout such as "(n),(n)->()". A list of signatures may come ahead of that.

    The function either returns its outputs or takes them as further arguments, a scalar as an array of one element.
    """
    signatures, axes = ((), first) if layout is None else (first, layout)
    if not isinstance(axes, str):
        raise TypeError('lw.guvectorize needs a layout, such as "(n),(n)->()"')
    return lambda function: _make(jit(function, **options), axes, signatures, None)


def _make(function: Kernel[..., Any], layout: str | None, signatures: _Signatures, identity: object) -> np.ufunc:
    name, parameters = function.__name__, function.definition.function.__code__.co_argcount
    inputs, outputs = ([0] * parameters, [0]) if layout is None else core_ranks(layout)
    ranks = inputs + outputs
    if not inputs or parameters not in (len(inputs), len(ranks)):
        raise TypeError(f"{name} must have a parameter for each input of its ufunc, and for each output or for none")
    listed = [dtypes_of(signature) for signature in ([signatures] if isinstance(signatures, str) else signatures)]
    if any(len(dtypes) != len(ranks) for dtypes in listed):
        raise TypeError(f"each signature of {name} must have {len(ranks)} types, for its inputs and its outputs")

    fills_outputs = parameters == len(ranks)
    promoter = Promoter(function, ranks, fills_outputs, listed)
    promoter.remake = partial(_make, function, layout, signatures, identity)
    ufunc = new_ufunc(
        name,
        function.__doc__ or "",
        (len(inputs), len(outputs)),
        layout if any(ranks) else None,
        identity,
        loop_kernel(function, ranks, len(inputs), fills_outputs),
        promoter,
    )
    for dtypes in listed:
        promoter.add(ufunc, [type(dtype) for dtype in dtypes])
    with suppress(TypeError):  # a ufunc has attributes of its own from NumPy 2.2 on
        vars(ufunc).update(__module__=function.__module__, __qualname__=function.__qualname__, kernel=function)
        vars(ufunc)["signatures"] = tuple(map(tuple, listed))
    return ufunc


_reduce_by_name = copyreg.dispatch_table[np.ufunc]


def _reduce(ufunc: np.ufunc) -> Any:
    """NumPy pickles a ufunc by name. One of ours that another process couldn't import is made again there."""
    promoter = promoter_of(ufunc)
    if isinstance(promoter, Promoter):
        module, name = promoter.function.__module__, promoter.function.__qualname__
        if module == "__main__" or find(module, name) is not ufunc:
            return promoter.remake, ()
    return _reduce_by_name(ufunc)


copyreg.pickle(np.ufunc, _reduce)
