"""What the serial code of a GPU kernel and this runtime agree on."""

from __future__ import annotations

import ctypes
import hashlib
import json
import struct
from typing import NamedTuple

# The functions that the serial code calls. Each takes and returns words, and returns BROKEN if the runtime has failed.
PREFIX = "vulkan."
GIVEN = "vulkan.given"  # (data, item size, rank, address of the extents and strides, may change): an array argument
ALLOCATED = "vulkan.allocated"  # (data, bytes, whether its content matters already)
USING = "vulkan.using"  # (address, bytes or WHOLE, one of the uses below): ahead of an access by the serial code
LAUNCH = "vulkan.launch"  # (packed program, context): 0, or the number of the check that failed
BROKEN = -1
WHOLE = 0
READING, WRITING, RETURNING = range(3)

# The role of each of a program's parameters, which take a word each.
VALUE, READ, WRITTEN, FIRST_GROUP, REPORT = "vrwgf"

ENTRY_POINT = "main"
MOST_GROUPS = 65535  # in one dispatch: all that Vulkan guarantees, and few enough for a rank to fit in 24 bits

# A report is an array of 32-bit cells, all NO_FAILURE at first. Each byte of a failure's fields is the low byte of one.
CELLS_PER_FIELD = 8
NO_FAILURE = 0xFFFF_FFFF

_HEADER = struct.Struct("<16sII")
_DIGEST_SIZE = 16


class Program(NamedTuple):
    """It lies in the kernel's machine code, and so in the disk cache."""

    code: bytes
    capabilities: list[str]
    roles: str
    failure_fields: int

    def pack(self) -> bytes:
        facts = json.dumps(self[1:]).encode()
        digest = hashlib.blake2b(self.code + facts, digest_size=_DIGEST_SIZE).digest()
        data = _HEADER.pack(digest, len(self.code), len(facts)) + self.code + facts
        return data + bytes(-len(data) % 8)

    @classmethod
    def at(cls, address: int) -> Program:
        _, code_size, facts_size = _HEADER.unpack(ctypes.string_at(address, _HEADER.size))
        data = ctypes.string_at(address + _HEADER.size, code_size + facts_size)
        return cls(data[:code_size], *json.loads(data[code_size:]))


def digest_at(address: int) -> bytes:
    return ctypes.string_at(address, _DIGEST_SIZE)
