"""Runs any IR function as machine code: `native(module, function)(*arguments)`.

Integers of any width go in as Python ints and come out unsigned, vectors are lists, and a pointer is an ndarray or an
address. A failed check raises as it does in a kernel. The function is lowered in place.
"""

import ctypes
import struct

import numpy as np

from lanewise.backends.llvm.lowering import frame_words, lower
from lanewise.backends.llvm.machine import host
from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.types import I32, PTR, VOID, FloatType
from lanewise.ir.values import Argument
from lanewise.runtime.failures import exception_for
from lanewise.runtime.glue import Glue
from lanewise.runtime.heap import RELEASE
from lanewise.runtime.loader import Library, ObjectCode, runtime_address
from lanewise.targets.cpu import target_for

SLOT = 1024
FLOAT_CODES = {16: "<e", 32: "<f", 64: "<d"}


def native(module, function, machine=None):
    machine = machine or host()
    parameters, result = [argument.type for argument in function.arguments], function.return_type
    out = Argument(PTR, "out")
    function.arguments.append(out)
    for block in function.blocks:
        if block.terminator.op is ops.RET and result is not VOID:
            Builder(block).store(block.terminator.operands[0], out, 1)
    failures = lower(module, [function], target_for(*machine))

    code = Glue(module, "run_from_test", I32, slots=PTR, frame=PTR)
    slots, frame = code.arguments
    values = [code.get(type, slots, SLOT * (1 + index)) for index, type in enumerate(parameters)]
    code.ret(code.call(I32, function, *values, slots, frame))
    object_code = ObjectCode.generate(module, machine)
    library = Library(object_code)

    def run(*arguments):
        packed = (
            _pack(type, value).to_bytes(SLOT, "little") for type, value in zip(parameters, arguments, strict=True)
        )
        slots = ctypes.create_string_buffer(bytes(SLOT) + b"".join(packed))
        frame = (ctypes.c_uint64 * frame_words(failures))()
        entry = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)(library.address("run_from_test"))
        status = entry(slots, frame)
        if frame[0]:
            ctypes.PYFUNCTYPE(None, ctypes.c_void_p)(runtime_address(RELEASE))(frame)
        if status:
            raise exception_for(failures[status - 1], ctypes.addressof(frame))
        return None if result is VOID else _unpack(result, int.from_bytes(slots.raw[:SLOT], "little"))

    return run


def _pack(type, value):
    if type.lanes:
        return sum(_pack(type.scalar, lane) << type.bits * index for index, lane in enumerate(value))
    if isinstance(type, FloatType):
        return int.from_bytes(struct.pack(FLOAT_CODES[type.bits], value), "little")
    return (value.ctypes.data if isinstance(value, np.ndarray) else int(value)) % (1 << type.bits)


def _unpack(type, bits):
    if type.lanes:
        return [_unpack(type.scalar, bits >> type.bits * index) for index in range(type.lanes)]
    bits %= 1 << type.bits
    if isinstance(type, FloatType):
        return struct.unpack(FLOAT_CODES[type.bits], bits.to_bytes(type.bits // 8, "little"))[0]
    return bits
