"""From a failed check to the exception that Python would have raised."""

from __future__ import annotations

import builtins
import ctypes
import struct
from collections.abc import Iterator
from types import FunctionType, TracebackType

from lanewise.backends.llvm.frame import VALUES_OFFSET, WORD, Failure, words_for
from lanewise.numeric.bits import to_signed


def exception_for(failure: Failure, frame: int) -> BaseException:
    message = failure.message.format(*_values(failure, frame))
    exception: BaseException = getattr(builtins, failure.exception)(message)
    return exception.with_traceback(_traceback(failure))


def _values(failure: Failure, frame: int) -> Iterator[int | float]:
    address = frame + VALUES_OFFSET
    for is_integer, bits in failure.value_types:
        data = ctypes.string_at(address, -(-bits // 8))
        if is_integer:
            yield to_signed(int.from_bytes(data, "little"), bits)
        else:
            yield struct.unpack("f" if bits == 32 else "d", data)[0]
        address += WORD * words_for(bits)


def _traceback(failure: Failure) -> TracebackType:
    """A traceback that shows the kernel's line, as if Python had been running it."""

    def stand_in() -> Iterator[None]:
        yield

    code = stand_in.__code__.replace(
        co_filename=failure.file, co_name=failure.function, co_qualname=failure.function, co_firstlineno=failure.line
    )
    return TracebackType(None, FunctionType(code, {})().gi_frame, -1, failure.line)
