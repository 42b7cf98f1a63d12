"""What the emitter needs of its integers, and Python's own as the first domain that has it."""

from __future__ import annotations

from typing import Protocol

from lanewise.numeric.exact import Integers, N, PythonIntegers


class Domain(Integers[N], Protocol[N]):
    def absolute(self, value: N, /) -> N: ...

    def bit_length(self, value: N, /) -> N:
        """The position of the highest set bit of a value that isn't negative, counted from 1."""

    def fills_its_words(self, value: N, /) -> bool:
        """Whether adding to it would take another 64-bit word."""

    def require(self, ok: N, exception: type[Exception], message: str, /) -> None: ...


class PythonDomain(PythonIntegers):
    def absolute(self, value: int, /) -> int:
        return abs(value)

    def bit_length(self, value: int, /) -> int:
        return value.bit_length()

    def fills_its_words(self, value: int, /) -> bool:
        return False

    def require(self, ok: int, exception: type[Exception], message: str, /) -> None:
        if not ok:
            raise exception(message)


PYTHON = PythonDomain()
