"""`lw.run_with_floats` and `lw.sqnr`: what a model would give with no quantization, and how far it is from that."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Callable, Iterator
from types import FunctionType, ModuleType
from typing import Any

import numpy as np
import numpy.typing as npt

from lanewise.fixedpoint.formats import UQ, Complex, Q
from lanewise.fixedpoint.functions import divide
from lanewise.kernel import Kernel
from lanewise.wordlengths.copying import Copier
from lanewise.wordlengths.floats import FloatFormat, as_floats, plain


def run_with_floats(model: Callable[..., object], /, *arguments: object) -> Any:
    """Runs a copy of the model, in the interpreter, with float64 in place of every format.

    Gives its result; or, if that is None, its copies of the arguments as it left them.
    """
    return _plain_tree(run_copy(_Floating(), model, arguments))


def run_copy(copier: Copier, model: Callable[..., object], arguments: tuple[object, ...]) -> object:
    model, arguments = copier.copy((model, arguments))
    result = model(*arguments)
    return arguments if result is None else result


def sqnr(output: object, reference: object) -> float:
    """The ratio of the reference's power to that of the difference, in decibels; infinite if they are equal.

    Each is a number or an array, fixed-point or not, or a tuple, list, dict or dataclass of them.
    """
    outputs, references = list(_arrays(output)), list(_arrays(reference))
    shapes = [[array.shape for array in arrays] for arrays in (outputs, references)]
    if shapes[0] != shapes[1]:
        raise ValueError(f"the output has parts of shapes {shapes[0]}, but the reference has {shapes[1]}")
    if not any(array.size for array in references):
        raise ValueError("there are no numbers to compare")
    signal = sum(float(np.sum(np.abs(array) ** 2)) for array in references)
    noise = sum(float(np.sum(np.abs(ours - ideal) ** 2)) for ours, ideal in zip(outputs, references, strict=True))
    if noise == 0 or signal == 0:
        return math.inf if noise == 0 else -math.inf
    return 10 * (math.log10(signal) - math.log10(noise))


def _arrays(value: object) -> Iterator[npt.NDArray[Any]]:
    if dataclasses.is_dataclass(value):
        value = [getattr(value, field.name) for field in dataclasses.fields(value)]
    if isinstance(value, tuple | list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _arrays(item)
    elif (array := np.asarray(plain(value))).dtype.kind in "biufc":
        yield array.astype(np.promote_types(array.dtype, float))


def _plain_tree(value: Any) -> Any:
    if isinstance(value, tuple):
        return tuple.__new__(type(value), map(_plain_tree, value))
    if isinstance(value, dict):
        return {key: _plain_tree(item) for key, item in value.items()}
    return [_plain_tree(item) for item in value] if isinstance(value, list) else plain(value)


class _Floating(Copier):
    def _kernel(self, kernel: Kernel[..., Any], function: FunctionType) -> object:
        return function

    def _looks_into(self, module: ModuleType) -> bool:
        return module.__name__ in ("lanewise", "lanewise.iso") or super()._looks_into(module)

    def _leaf(self, value: object) -> object:
        if value is divide:
            return lambda a, b, format: (format.array if np.ndim(a) or np.ndim(b) else format)(a / b)
        if value is Complex:
            return lambda part: FloatFormat(Complex(part.fixed))
        if value is Q or value is UQ:
            return lambda *given, **named: FloatFormat(value(*given, **named))
        return as_floats(super()._leaf(value))
