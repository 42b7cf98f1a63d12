"""From a failed check to the exception that Python would have raised."""

from __future__ import annotations

import builtins
import ctypes
import struct
from collections.abc import Generator, Iterator
from string import Formatter
from types import FunctionType, TracebackType

import numpy as np

from lanewise.backends.llvm.frame import VALUES_OFFSET, WORD, Failure, words_for
from lanewise.numeric.bits import to_signed, to_unsigned

_OF_NUMPY = {"AxisError": np.exceptions.AxisError, "LinAlgError": np.linalg.LinAlgError}
_NO_COLUMNS = b"\xe8\x00"  # a line table that puts the first instruction on the first line, so nothing is underlined


def exception_for(failure: Failure, frame: int) -> BaseException:
    """For a check of ours, whose message also says where it failed."""
    place = f" (in {failure.function} at {failure.file}, line {failure.line})" if failure.line else ""
    make = _OF_NUMPY.get(failure.exception) or getattr(builtins, failure.exception)
    return _at_source(failure, make(_message(failure, frame) + place))


def user_exception_for(failure: Failure, frame: int, cls: type[BaseException] | None) -> BaseException:
    """For the user's own `raise` or `assert`, whose message is kept as it is."""
    make = cls or getattr(builtins, failure.exception)
    return _at_source(failure, make(_message(failure, frame)) if failure.message else make())


class _Formatter(Formatter):
    """Adds conversions: `!u` reads an integer as unsigned, `!b` as a bool, and `!f` prints a float as a float32."""

    def convert_field(self, value: int, conversion: str | None) -> object:
        if conversion == "u":
            return to_unsigned(value, 64)
        if conversion == "b":
            return bool(value)
        return np.float32(value) if conversion == "f" else super().convert_field(value, conversion)


def _message(failure: Failure, frame: int) -> str:
    return _Formatter().format(failure.message, *_values(failure, frame))


def _values(failure: Failure, frame: int) -> Iterator[int | float]:
    address = frame + VALUES_OFFSET
    for is_integer, bits in failure.value_types:
        data = ctypes.string_at(address, -(-bits // 8))
        if is_integer:
            yield to_signed(int.from_bytes(data, "little"), bits)
        else:
            yield struct.unpack("f" if bits == 32 else "d", data)[0]
        address += WORD * words_for(bits)


def _at_source(failure: Failure, exception: BaseException) -> BaseException:
    """Gives it a traceback that shows the kernel's line, as if Python had been running that."""
    code = _stand_in.__code__.replace(
        co_filename=failure.file, co_name=failure.function, co_firstlineno=failure.line, co_linetable=_NO_COLUMNS
    )
    frame = FunctionType(code, {})().gi_frame  # a generator's frame needs no caller
    return exception.with_traceback(TracebackType(None, frame, 0, failure.line))


def _stand_in() -> Generator[None]:
    yield
