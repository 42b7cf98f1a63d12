"""The Vulkan devices of this machine, what each can do, and which one to use."""

from __future__ import annotations

import os
from functools import cache
from itertools import pairwise
from typing import Any, NamedTuple

from lanewise.errors import DeviceError
from lanewise.runtime.vulkan.api import INSTALL_DRIVER, Handle, address, created, ffi, lib, listed, vk

_VERSION = vk.VK_MAKE_VERSION(1, 2, 0)
_KINDS = {  # the best first
    vk.VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU: "discrete",
    vk.VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU: "integrated",
    vk.VK_PHYSICAL_DEVICE_TYPE_VIRTUAL_GPU: "virtual",
    vk.VK_PHYSICAL_DEVICE_TYPE_OTHER: "other",
    vk.VK_PHYSICAL_DEVICE_TYPE_CPU: "software",
}
_ESSENTIAL = ("shaderInt64", "bufferDeviceAddress")
_SUBGROUP_CONTROL = "VK_EXT_subgroup_size_control"
_EXTENSIONS = ("VK_KHR_portability_subset", _SUBGROUP_CONTROL)  # enabled where they are offered
FULL_SUBGROUPS = "computeFullSubgroups"

# What a module's capabilities need of a device, with what to do without it.
_USE_FLOAT32 = "use float32 arrays, and np.float32(...) for Python's floats"
_NEEDS = (
    ("Capability.Float64", "shaderFloat64", _USE_FLOAT32),
    ("Capability.Float64", "shaderSignedZeroInfNanPreserveFloat64", _USE_FLOAT32),
    ("Capability.Int8", "shaderInt8", "use integers of 32 bits"),
    ("Capability.Int16", "shaderInt16", "use integers of 32 bits"),
    ("Capability.StorageBuffer8BitAccess", "storageBuffer8BitAccess", "use arrays of 32-bit items"),
    ("Capability.StorageBuffer16BitAccess", "storageBuffer16BitAccess", "use arrays of 32-bit items"),
    ("Capability.GroupNonUniformShuffle", "subgroupShuffle", "store the terms, and reduce them after the loop"),
    ("Capability.SignedZeroInfNanPreserve", "shaderSignedZeroInfNanPreserveFloat32", "use integers or fixed point"),
)
_FEATURES = (*_ESSENTIAL, *(feature for _, feature, _ in _NEEDS), FULL_SUBGROUPS)


class MemoryType(NamedTuple):
    flags: int
    heap_size: int


class Adapter:
    """A physical device."""

    def __init__(self, handle: Handle) -> None:
        self.handle = handle
        basic = ffi.new("VkPhysicalDeviceProperties*")
        lib.vkGetPhysicalDeviceProperties(handle, basic)
        self.name: str = ffi.string(basic.deviceName).decode(errors="replace")
        self.kind = _KINDS[basic.deviceType]
        self.is_recent: bool = basic.apiVersion >= _VERSION
        self.features: list[str] = []
        self.driver, self.largest_allocation = "", 0
        self.most_allocations: int = basic.limits.maxMemoryAllocationCount
        offered = listed("VkExtensionProperties", lib.vkEnumerateDeviceExtensionProperties, handle, ffi.NULL)
        self.extensions = [name for each in offered if (name := ffi.string(each.extensionName).decode()) in _EXTENSIONS]
        if self.is_recent:
            self._read_details()

    def _read_details(self) -> None:
        newer = vk.VkPhysicalDeviceVulkan12Properties()
        older = vk.VkPhysicalDeviceVulkan11Properties(pNext=address(newer))
        properties = vk.VkPhysicalDeviceProperties2(pNext=address(older))
        lib.vkGetPhysicalDeviceProperties2(self.handle, address(properties))
        self.driver = ffi.string(newer.driverInfo).decode(errors="replace")
        self.largest_allocation = older.maxMemoryAllocationSize
        chain = self._feature_chain()
        lib.vkGetPhysicalDeviceFeatures2(self.handle, address(chain[0]))
        holders = (chain[0].features, *chain[1:], newer)
        self.features = [name for name in _FEATURES if any(getattr(holder, name, 0) for holder in holders)]
        if older.subgroupSupportedOperations & vk.VK_SUBGROUP_FEATURE_SHUFFLE_BIT:
            self.features.append("subgroupShuffle")

    def __str__(self) -> str:
        return f"{self.name} ({', '.join(filter(None, (self.kind, self.driver)))})"

    def enabled_features(self) -> tuple[Any, ...]:
        """A chain of structures for vkCreateDevice, the first of which leads to the others."""
        if not self.is_recent:
            raise DeviceError(f"{self} is older than Vulkan 1.2. Update its driver, or choose another GPU.")
        for name in _ESSENTIAL:
            if name not in self.features:
                raise DeviceError(f"{self} lacks the Vulkan feature {name}. Update its driver, or choose another GPU.")
        chain = self._feature_chain()
        for holder in (chain[0].features, *chain[1:]):
            for name in self.features:
                if hasattr(holder, name):
                    setattr(holder, name, 1)
        return chain

    def require(self, capabilities: list[str]) -> None:
        for capability, feature, advice in _NEEDS:
            if capability in capabilities and feature not in self.features:
                raise DeviceError(f"this kernel needs {feature}, which {self} lacks: {advice}, or choose another GPU")

    def compute_queue(self) -> int:
        families = listed("VkQueueFamilyProperties", lib.vkGetPhysicalDeviceQueueFamilyProperties, self.handle)
        for index, family in enumerate(families):
            if family.queueFlags & vk.VK_QUEUE_COMPUTE_BIT:
                return index
        raise DeviceError(f"{self} has no compute queue. Choose another GPU.")

    def memory_types(self) -> list[MemoryType]:
        memory = ffi.new("VkPhysicalDeviceMemoryProperties*")
        lib.vkGetPhysicalDeviceMemoryProperties(self.handle, memory)
        types = (memory.memoryTypes[index] for index in range(memory.memoryTypeCount))
        return [MemoryType(type.propertyFlags, memory.memoryHeaps[type.heapIndex].size) for type in types]

    def _feature_chain(self) -> tuple[Any, ...]:
        chain = [vk.VkPhysicalDeviceFeatures2(), vk.VkPhysicalDeviceVulkan11Features()]
        chain.append(vk.VkPhysicalDeviceVulkan12Features())
        if _SUBGROUP_CONTROL in self.extensions:
            chain.append(vk.VkPhysicalDeviceSubgroupSizeControlFeatures())
        for earlier, later in pairwise(chain):
            earlier.pNext = address(later)
        return tuple(chain)


@cache
def adapters() -> list[Adapter]:
    offered = listed("VkExtensionProperties", lib.vkEnumerateInstanceExtensionProperties, ffi.NULL)
    portability = vk.VK_KHR_PORTABILITY_ENUMERATION_EXTENSION_NAME  # without which MoltenVK is not listed
    extensions = [portability for each in offered if ffi.string(each.extensionName).decode() == portability]
    application = vk.VkApplicationInfo(pEngineName="lanewise", apiVersion=_VERSION)
    info = vk.VkInstanceCreateInfo(
        flags=vk.VK_INSTANCE_CREATE_ENUMERATE_PORTABILITY_BIT_KHR if extensions else 0,
        pApplicationInfo=application,
        ppEnabledExtensionNames=extensions or None,
    )
    instance = created("VkInstance", "start", lib.vkCreateInstance, address(info), ffi.NULL)
    return [Adapter(handle) for handle in listed("VkPhysicalDevice", lib.vkEnumeratePhysicalDevices, instance)]


def candidates(found: list[Adapter]) -> list[Adapter]:
    """Those that $LANEWISE_DEVICE names, by number or part of the name; of these, the ones of the best kind."""
    if not found:
        raise DeviceError(f"Vulkan lists no device. {INSTALL_DRIVER}")
    wanted = os.environ.get("LANEWISE_DEVICE", "").strip().lower()
    named = [
        adapter
        for number, adapter in enumerate(found)
        if (wanted == str(number) if wanted.isdecimal() else wanted in str(adapter).lower())
    ]
    if not named:
        raise DeviceError(f"LANEWISE_DEVICE={wanted} names no device. There are: {listing(found)}")
    best = min((adapter.kind for adapter in named), key=[*_KINDS.values()].index)
    return [adapter for adapter in named if adapter.kind == best]


def listing(found: list[Adapter]) -> str:
    return "; ".join(f"{number}: {adapter}" for number, adapter in enumerate(found))
