"""A short kernel that finds the faults by which a driver would silently give wrong answers."""

from __future__ import annotations

import math

import numpy as np

from lanewise.backends.spirv.emitter import emit
from lanewise.backends.spirv.flavours import Vulkan
from lanewise.errors import DeviceError
from lanewise.ir import ops
from lanewise.ir.instructions import Module
from lanewise.ir.types import FLOAT, I32, I64, PTR, VOID
from lanewise.ir.values import const_float, const_int
from lanewise.runtime.glue import Glue
from lanewise.runtime.vulkan.device import Device
from lanewise.runtime.vulkan.program import ENTRY_POINT, VALUE, Program
from lanewise.targets import gpu

_TRIPS = 70_000  # Mesa's lavapipe long stopped every loop after 65,535
_ULP = 2.0**-23


def refuse_faulty(device: Device) -> None:
    keeps_nan = "shaderSignedZeroInfNanPreserveFloat32" in device.adapter.features
    buffer = device.memory.visible(12)
    try:
        assert buffer.mapped is not None
        trips, floats = buffer.mapped[:4].view(np.uint32), buffer.mapped[4:].view(np.float32)
        trips[0], floats[:] = 0, (math.nan, 0.75 * _ULP)
        device.run(device.pipeline(b"self-test", lambda: _program(keeps_nan)), 1, [buffer.address, _TRIPS])
        counted, product, total = int(trips[0]), float(floats[0]), float(floats[1])
    finally:
        buffer.destroy()
    if counted != _TRIPS:
        fault = f"truncates loops: it stopped one of {_TRIPS:,} trips after {counted:,}"
    elif keeps_nan and not math.isnan(product):
        fault = f"loses NaN: it gives {product} for NaN times 0"
    elif keeps_nan and total != 1 + _ULP:
        fault = "doesn't round sums to the nearest float"
    else:
        return
    raise DeviceError(f"{device.adapter} is refused, because its driver {fault}. Install a newer driver.")


def _program(with_floats: bool) -> Program:
    code = Glue(Module(), ENTRY_POINT, VOID, memory=PTR, trips=I64)
    memory, trips = code.arguments
    with code.when(code.test("eq", code.invoke(I32, gpu.MEMBER), 0)):
        with code.counting(trips):
            code.emit(ops.ATOMIC_RMW, I32, (memory, const_int(I32, 1)), (4, "monotonic", "add"))
        for offset, op, constant in ((4, ops.FMUL, 0.0), (8, ops.FADD, 1.0)) if with_floats else ():
            code.put(code.apply(op, code.get(FLOAT, memory, offset), const_float(FLOAT, constant)), memory, offset)
    code.ret()
    module = emit(code.function, Vulkan())
    return Program(module.binary(), [*module.capabilities], 2 * VALUE, 0)
