"""The two decorators."""

from __future__ import annotations

import copyreg
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache, partial
from types import FunctionType
from typing import Any

import numpy as np

from lanewise.kernel import Kernel, jit, refuse_options
from lanewise.runtime.fingerprints import find
from lanewise.runtime.ufunc_api import new_ufunc, promoter_of
from lanewise.ufuncs.loops import Convention, loop_kernel
from lanewise.ufuncs.promotion import Promoter
from lanewise.ufuncs.signatures import Dtype, Operand, core_ranks, operands_of

_Function = Callable[..., object]
_BLOCK_ROWS = 8192  # a copy of this many stays in the cache


def vectorize(first: _Function | Sequence[object] = (), /, *, identity: object = None, **options: Any) -> Any:
    """Makes a NumPy ufunc of a function of numbers. Use it bare, or with the only signatures that it should have.

    `identity` is where `reduce` starts, or "reorderable" if there is no such value but any order will do. With
    `target="parallel"` it runs on threads. The other options are those of `jit`.
    """
    if isinstance(first, FunctionType | Kernel):
        return _decorator("lw.vectorize", None, (), identity, options)(first)
    return _decorator("lw.vectorize", None, first, identity, options)


def guvectorize(
    first: Sequence[object], layout: str | None = None, /, **options: Any
) -> Callable[[_Function], np.ufunc]:
    """Makes a generalized ufunc, from a layout such as "(n),(n)->()". A list of signatures may come ahead of that.

    The function either returns its outputs or takes them as further arguments, a scalar as an array of one element.
    """
    signatures, axes = ((), first) if layout is None else (first, layout)
    if not isinstance(axes, str):
        raise TypeError('lw.guvectorize needs a layout, such as "(n),(n)->()"')
    return _decorator("lw.guvectorize", axes, signatures, None, options)


def _decorator(
    name: str, layout: str | None, signatures: object, identity: object, options: dict[str, Any]
) -> Callable[[_Function], np.ufunc]:
    target = options.pop("target", "cpu")
    if target not in ("cpu", "parallel"):
        raise ValueError(f'{name} has no target {target!r}; use "cpu" or "parallel"')
    refuse_options(name, [option for option in options if option not in ("fastmath", "simd", "cache", "profile")])
    listed = [operands_of(each) for each in (signatures if isinstance(signatures, list | tuple) else [signatures])]
    return lambda function: _make(jit(function, **options), layout, listed, identity, target == "parallel")


def _make(
    function: Kernel[..., Any],
    layout: str | None,
    listed: list[list[Operand]],
    identity: object,
    is_parallel: bool,
    supplied: tuple[Dtype | None, ...] = (),
) -> np.ufunc:
    """With `supplied`, it is the ufunc for calls that bring outputs of those dtypes."""
    name, parameters = function.__name__, function.definition.function.__code__.co_argcount
    inputs, outputs = ([0] * parameters, [0]) if layout is None else core_ranks(layout)
    ranks = inputs + outputs
    if not inputs or parameters not in (len(inputs), len(ranks)):
        raise TypeError(f"{name} must have a parameter for each input of its ufunc, and for each output or for none")
    if any(len(each) != (len(ranks) if any(x.is_result for x in each) else parameters) for each in listed):
        raise TypeError(f"each signature of {name} must have {len(ranks)} types, for its inputs and its outputs")

    fills_outputs = parameters == len(ranks)
    boxed = [index for index, rank in enumerate(inputs) if not rank and any(each[index].is_array for each in listed)]
    promoter = Promoter(function, ranks, supplied or [None] * len(outputs) * fills_outputs)
    promoter.remake = partial(_make, function, layout, listed, identity, is_parallel, supplied)
    siblings = cache(partial(_make, function, layout, listed, identity, is_parallel))
    redirect = partial(_by_outputs, len(inputs), len(outputs), siblings)
    ufunc = new_ufunc(
        name,
        function.__doc__ or "",
        (len(inputs), len(outputs)),
        layout if any(ranks) else None,
        identity,
        loop_kernel(function, Convention(tuple(inputs), tuple(outputs), tuple(boxed), fills_outputs, is_parallel)),
        promoter,
        redirect if fills_outputs and not (listed or supplied) else None,
    )
    for operands in listed:
        promoter.add_listed(ufunc, [operand.dtype for operand in operands])
    with suppress(TypeError):  # a ufunc has attributes of its own from NumPy 2.2 on
        vars(ufunc).update(__module__=function.__module__, __qualname__=function.__qualname__, kernel=function)
        vars(ufunc)["signatures"] = tuple(map(tuple, promoter.listed))
        vars(ufunc)["reduce"] = partial(_reduce_by_columns, ufunc)
    return ufunc


def _reduce_by_columns(ufunc: np.ufunc, /, *arguments: Any, **options: Any) -> Any:
    """NumPy would call the loop for each row of a tall, narrow array. Each result's terms keep their order."""
    reduce = partial(np.ufunc.reduce, ufunc)
    if arguments and _is_tall(rows := arguments[0]) and options.keys() <= {"axis"}:
        axes = [*arguments[1:], *options.values()]
        if axes in ([], [0], [-2]):
            return np.array([reduce(column) for column in rows.T])
        if axes in ([1], [-1]):
            blocks = (rows[start : start + _BLOCK_ROWS] for start in range(0, len(rows), _BLOCK_ROWS))
            return np.concatenate([reduce(np.asfortranarray(block), 1) for block in blocks])
    return reduce(*arguments, **options)


def _is_tall(rows: object) -> bool:
    return type(rows) is np.ndarray and rows.ndim == 2 and len(rows) >= 256 and 0 < rows.shape[1] <= 8


def _by_outputs(
    inputs: int,
    outputs: int,
    sibling: Callable[[tuple[Dtype | None, ...]], np.ufunc],
    /,
    *arguments: object,
    out: object = (),
    **keywords: object,
) -> np.ufunc | None:
    """A function that fills its outputs must get them in the caller's types, or it would round and wrap in others."""
    given = arguments[inputs:] or (out if isinstance(out, tuple) else (out,))
    dtypes = [each.dtype.newbyteorder("=") if isinstance(each, np.ndarray) else None for each in given]
    if all(dtype is None for dtype in dtypes) or "dtype" in keywords or "signature" in keywords:
        return None
    return sibling((*dtypes, *[None] * outputs)[:outputs])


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
