"""The parts of a user's fixed-point objects that the compiler and the native entry points read."""

from __future__ import annotations

import numpy as np

from lanewise.numeric.fixed_format import Format
from lanewise.numeric.kinds import ArrayKind, ConstantKind, FixedKind, array_kind


def fixed_kind(spec: Format, declared: bool = True) -> FixedKind:
    return FixedKind(spec, spec.storage_bits, declared)


class FormatObject:
    """There is one for each format, so a kernel can guard it by identity."""

    __slots__ = ("spec",)

    spec: Format

    def __lanewise_kind__(self) -> ConstantKind:
        return ConstantKind(self)


class ScalarObject:
    __slots__ = ("declared", "raw", "spec")

    def __init__(self, spec: Format, raw: int, declared: bool) -> None:
        self.spec = spec
        self.raw = raw
        self.declared = declared  # as opposed to the result of an expression

    def __lanewise_kind__(self) -> FixedKind:
        return fixed_kind(self.spec, self.declared)


class ArrayObject:
    __slots__ = ("declared", "spec", "storage")

    def __init__(
        self, spec: Format, storage: np.ndarray[tuple[int, ...], np.dtype[np.generic]], declared: bool = True
    ) -> None:
        self.spec = spec
        self.storage = storage  # of `spec.dtype`
        self.declared = declared

    def __lanewise_kind__(self) -> ArrayKind:
        return array_kind(self.storage, fixed_kind(self.spec, self.declared))
