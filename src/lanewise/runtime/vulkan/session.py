"""One call of a GPU kernel. The native serial code calls back here, to launch its loops and to get at its arrays."""

from __future__ import annotations

import ctypes
import struct
from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial
from typing import TYPE_CHECKING, ClassVar

import numpy as np
import numpy.typing as npt

from lanewise.errors import DeviceError
from lanewise.runtime.vulkan import program
from lanewise.runtime.vulkan.devices import using_device
from lanewise.runtime.vulkan.program import Program
from lanewise.runtime.vulkan.regions import Region, View, host_bytes

if TYPE_CHECKING:
    from lanewise.runtime.vulkan.device import Device

_MOST_UNDONE_ELEMENTS = 256


class Session:
    """An argument is copied to the device when a launch first needs it, and back at the end if one wrote to it."""

    current: ClassVar[Session | None] = None  # guarded by the device's lock

    def __init__(self, resident: Sequence[Region]) -> None:
        """`resident` holds the regions of the device arrays among the arguments."""
        self._resident = resident
        self._arguments: list[Region] = []
        self._allocations: list[Region] = []
        # What the arguments held before the serial code changed them, for a DeviceError to put back.
        self._undo: list[tuple[npt.NDArray[np.generic], npt.NDArray[np.generic]]] = []
        self._saved: list[Region] = []
        self.error: BaseException | None = None

    def run(self, serial: Callable[..., object], arguments: Sequence[object], keywords: Mapping[str, object]) -> object:
        with using_device() as self._device:
            for region in self._resident:
                require_same_device(region, self._device)
            outer, Session.current = Session.current, self
            try:
                return self._run_and_copy_back(partial(serial, *arguments, **keywords))
            except DeviceError:
                for elements, content in reversed(self._undo):
                    elements[...] = content
                raise
            finally:
                Session.current, self.error = outer, None
                self._drop([*self._arguments, *self._allocations])

    def _run_and_copy_back(self, serial: Callable[[], object]) -> object:
        try:
            return serial()
        finally:
            if not isinstance(self.error, DeviceError):
                self._copy_back()
            if self.error:
                raise self.error from None

    def _copy_back(self) -> None:
        """Reads all before it changes any, since a read may fail."""
        for region in self._resident:
            region.address_on_device(region.low)
        changed = [
            (region, region.read(region.low, region.high)) for region in self._arguments if not region.is_on_host
        ]
        for region, content in changed:
            region.copy_back(content)

    def _drop(self, regions: Sequence[Region]) -> None:
        for region in regions:
            if region.buffer:
                self._device.memory.give_back(region.buffer)

    def _region_of(self, pointer: int) -> Region | None:
        """There is none for an empty array, or for one that no launch uses."""
        for regions in (self._arguments, self._resident, self._allocations):
            for region in regions:
                if region.low <= pointer < region.high:
                    return region
        return None

    # What the serial code calls

    def given(self, data: int, item_size: int, rank: int, layout: int, may_change: int) -> None:
        numbers = tuple((ctypes.c_int64 * (2 * rank)).from_address(layout))
        view = View(data, item_size, numbers[:rank], numbers[rank:])
        if 0 in view.shape or any(region.low <= data < region.high for region in self._resident):
            return
        region = Region(self._device, *view.span())
        region.views, region.changing = [view], [view] * may_change
        for other in [other for other in self._arguments if other.low < region.high and region.low < other.high]:
            self._arguments.remove(other)
            region.absorb(other)
        self._arguments.append(region)

    def allocated(self, data: int, size: int, has_content: int) -> None:
        freed = [region for region in self._allocations if region.low < data + size and data < region.high]
        self._allocations = [region for region in self._allocations if region not in freed]
        self._drop(freed)
        region = Region(self._device, data, data + size)
        region.is_on_device = not has_content
        self._allocations.append(region)

    def using(self, pointer: int, size: int, use: int) -> None:
        region = self._region_of(pointer)
        if region is None or (use == program.RETURNING and region not in self._allocations):
            return
        region.is_handed_out |= use == program.RETURNING
        is_writing = use == program.WRITING
        if is_writing or not region.is_on_host:
            self._remember(region, pointer, size)
        if size == program.WHOLE:
            if not region.is_on_host:
                region.copy_back(region.read(region.low, region.high))
            region.is_on_device &= not is_writing
        elif is_writing:
            region.patch(pointer, pointer + size)
        elif not region.is_on_host and (not region.views or region.may_change(pointer)):
            host_bytes(pointer, pointer + size)[:] = region.read(pointer, pointer + size)

    def _remember(self, region: Region, pointer: int, size: int) -> None:
        if not region.changing or region in self._saved:
            return
        if size != program.WHOLE and len(self._undo) < _MOST_UNDONE_ELEMENTS and region.may_change(pointer):
            stretches: list[npt.NDArray[np.generic]] = [host_bytes(pointer, pointer + size)]
        else:
            stretches = [view.within(host_bytes(region.low, region.high), region.low) for view in region.changing]
            self._saved.append(region)
        self._undo += [(elements, elements.copy()) for elements in stretches]

    def launch(self, packed: int, context: int) -> int:
        pipeline = self._device.pipeline(program.digest_at(packed), partial(Program.at, packed))
        groups, at_once, *parameters = (ctypes.c_uint64 * (2 + len(pipeline.roles))).from_address(context)
        if not groups:
            return 0
        written = []
        for index, role in enumerate(pipeline.roles):
            if role in (program.READ, program.WRITTEN):
                region = self._region_of(parameters[index])
                parameters[index] = region.address_on_device(parameters[index]) if region else self._device.anywhere
                written += [region] if region and role == program.WRITTEN else []
        for region in written:
            region.is_on_host = False
        number, *values = self._device.run(pipeline, groups, parameters, at_once) or (0,)
        for region in [region for region in written if region.is_handed_out]:
            region.copy_back(region.read(region.low, region.high))
        ctypes.memmove(context, struct.pack(f"={len(values)}Q", *values), 8 * len(values))
        return number


def require_same_device(region: Region, device: Device) -> None:
    if region.device is not device:
        raise DeviceError("this device array was lost with its GPU. Make it again with lw.to_device.")


@cache
def callback(symbol: str) -> tuple[int, object]:
    """The address of the native function behind one of `program`'s names, and what keeps that alive."""
    from lanewise.runtime.vulkan.api import ffi

    method = getattr(Session, symbol.removeprefix(program.PREFIX))
    words = ", ".join(["uint64_t"] * (method.__code__.co_argcount - 1))
    function = ffi.callback(
        f"int64_t({words})", lambda *words: method(Session.current, *words) or 0, program.BROKEN, _keep_error
    )
    return int(ffi.cast("uintptr_t", function)), function


def _keep_error(kind: type[BaseException], error: BaseException, traceback: object) -> None:
    """An exception can't pass through native code, so the session raises it afterwards."""
    assert Session.current is not None
    Session.current.error = error
