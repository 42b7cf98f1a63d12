"""The one device that this process uses, opened when it is first needed."""

from __future__ import annotations

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from lanewise.errors import DeviceError

if TYPE_CHECKING:
    from lanewise.runtime.vulkan.device import Device
    from lanewise.runtime.vulkan.memory import Buffer


class Lost(DeviceError):
    """The device must be opened again."""


class _State:
    device: Device | None = None
    process: int | None = None  # the one that started Vulkan
    lock = threading.RLock()
    users = 0  # all on the thread that holds the lock


@contextmanager
def using_device() -> Iterator[Device]:
    """One thread at a time has the device. No command is pending afterwards."""
    if _State.process not in (None, os.getpid()):
        raise DeviceError('a GPU that was opened before a fork can\'t be used after it. Start processes by "spawn".')
    with _State.lock:
        _State.users += 1
        try:
            device = _State.device = _State.device or _open()
            try:
                yield device
            finally:
                device.queue.finish()
                device.memory.trim()
        except Lost:
            _State.device = None
            raise
        finally:
            _State.users -= 1


def release(device: Device, buffer: Buffer) -> None:
    """For the garbage collector, which may run in the middle of anything."""
    device.memory.give_back(buffer)
    if _State.process == os.getpid() and not _State.users and _State.lock.acquire(blocking=False):
        _State.users += 1
        try:
            device.memory.trim()
        finally:
            _State.users -= 1
            _State.lock.release()


def summary() -> str:
    try:
        with using_device() as device:
            from lanewise.runtime.vulkan.adapters import adapters, listing

            return f"{listing(adapters())}; using {adapters().index(device.adapter)}"
    except DeviceError as error:
        return f"none usable: {error}"


def _open() -> Device:
    from lanewise.runtime.vulkan.adapters import adapters, candidates, listing
    from lanewise.runtime.vulkan.device import Device
    from lanewise.runtime.vulkan.self_test import refuse_faulty

    _State.process = os.getpid()
    refusals = []
    for adapter in candidates(adapters()):
        try:
            device = Device(adapter)
            refuse_faulty(device)
        except DeviceError as refusal:
            refusals.append(str(refusal))
        else:
            return device
    raise DeviceError(" ".join([*refusals, f"LANEWISE_DEVICE chooses among {listing(adapters())}"]))
