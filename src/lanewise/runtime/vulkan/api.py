"""The `vulkan` package, and its error codes as messages. Importing this raises DeviceError if it is unusable."""

from __future__ import annotations

from typing import Any

from lanewise.errors import DeviceError
from lanewise.runtime.vulkan.devices import Lost

INSTALL_DRIVER = "Install your GPU's Vulkan driver, or point VK_DRIVER_FILES at one."

try:
    import vulkan
except ImportError:
    raise DeviceError('running on a GPU needs the `vulkan` package: pip install "lanewise[gpu]"') from None
except OSError:
    raise DeviceError(f"the Vulkan loader (libvulkan) was not found. {INSTALL_DRIVER}") from None

# Commands are called through cffi itself, since the package's wrappers take tens of microseconds each.
vk: Any = vulkan
ffi: Any = vulkan.ffi
lib: Any = vulkan.lib
Handle = Any

_OUT_OF_MEMORY = (vk.VK_ERROR_OUT_OF_DEVICE_MEMORY, vk.VK_ERROR_OUT_OF_HOST_MEMORY, vk.VK_ERROR_TOO_MANY_OBJECTS)


class OutOfMemory(DeviceError):
    """Freeing buffers may help."""


def check(status: int, action: str) -> None:
    if status >= 0:
        return
    if status in _OUT_OF_MEMORY:
        raise OutOfMemory(f"the GPU has too little memory to {action}. Free some device arrays, or use smaller ones.")
    if status == vk.VK_ERROR_DEVICE_LOST:
        raise Lost(
            "the GPU was lost, as when the system stops a launch that takes seconds. Give each call less work. "
            "The next call opens the GPU again, and device arrays must be made anew."
        )
    if status == vk.VK_ERROR_INCOMPATIBLE_DRIVER:
        raise DeviceError(f"no Vulkan driver was found. {INSTALL_DRIVER}")
    name = vk.exception_codes[status].__name__ if status in vk.exception_codes else f"error {status}"
    raise DeviceError(f"the Vulkan driver failed to {action} ({name}). Try a newer driver.")


def created(type: str, action: str, command: Any, *arguments: object) -> Handle:
    """Calls a command whose last argument receives a new handle."""
    result = ffi.new(f"{type}*")
    check(command(*arguments, result), action)
    return result[0]


def listed(type: str, command: Any, *arguments: object) -> Any:
    """Calls a command that gives a count and then an array."""
    count = ffi.new("uint32_t*")
    command(*arguments, count, ffi.NULL)
    items = ffi.new(f"{type}[]", count[0])
    command(*arguments, count, items)
    return items


def address(structure: Any) -> Any:
    return ffi.addressof(structure)
