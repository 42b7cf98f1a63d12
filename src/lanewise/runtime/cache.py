"""The disk cache. An entry is a checksum, a line of JSON and then bytes of object code.

Whatever goes wrong with a file or the folder, the caller only sees a miss.
"""

from __future__ import annotations

import json
import os
import sys
import tempfile
from _blake2 import blake2b  # as `hashlib` has it, without the 3 ms that loading OpenSSL takes
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite
import numpy as np

LIMIT_BYTES = 256_000_000

# Entries are spread over subfolders by their first digit, so keeping the limit means listing only one of them.
_SHARDS = "0123456789abcdef"
_SUFFIX = ".lanewise"
_FILE_OVERHEAD = 4096


def folder() -> Path:
    if chosen := os.environ.get("LANEWISE_CACHE_DIR"):
        return Path(chosen).expanduser()
    import platformdirs

    return platformdirs.user_cache_path("lanewise", appauthor=False)


def key_for(*parts: object) -> str:
    """Names an entry by the `repr` of what it was made from, and by the software that made it."""
    return _digest(ascii((_software(), parts)).encode())


def read(key: str) -> tuple[Any, bytes] | None:
    path = _path(key)
    try:
        with path.open("rb") as file:
            if not _is_private(os.fstat(file.fileno())):
                return None
            checksum, payload = file.readline(), file.read()
    except OSError:
        return None
    if checksum != _checksum(key, payload):
        return None
    with suppress(OSError):
        os.utime(path)  # the least recently used go first
    description, _, code = payload.partition(b"\n")
    return json.loads(description), code


def write(key: str, description: object, code: bytes = b"") -> None:
    path = _path(key)
    payload = json.dumps(description).encode() + b"\n" + code
    with suppress(OSError):
        path.parent.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        path.parent.mkdir(mode=0o700, exist_ok=True)
        descriptor, draft = tempfile.mkstemp(prefix="draft-", suffix=_SUFFIX, dir=path.parent)
        try:
            with open(descriptor, "wb") as file:
                file.write(_checksum(key, payload) + payload)
            os.replace(draft, path)
        finally:
            Path(draft).unlink(missing_ok=True)
        _trim(path.parent)


def entries() -> list[tuple[Path, os.stat_result]]:
    return [entry for shard in _SHARDS for entry in _entries_in(folder() / shard)]


def clear() -> int:
    """Removes every entry, and nothing else that the folder may hold. Returns how many there were."""
    found = entries()
    for path, _ in found:
        path.unlink(missing_ok=True)
    for shard in _SHARDS:
        with suppress(OSError):
            (folder() / shard).rmdir()
    return len(found)


def _path(key: str) -> Path:
    return folder() / key[0] / (key + _SUFFIX)


def _digest(data: bytes) -> str:
    return blake2b(data, digest_size=32).hexdigest()


def _checksum(key: str, payload: bytes) -> bytes:
    return _digest(key.encode() + payload).encode() + b"\n"


def _is_private(status: os.stat_result) -> bool:
    """An entry is code that we run, so nobody else may have been able to write it."""
    return os.name != "posix" or (status.st_uid == os.geteuid() and not status.st_mode & 0o022)


def _entries_in(shard: Path) -> list[tuple[Path, os.stat_result]]:
    found = []
    with suppress(FileNotFoundError, NotADirectoryError):
        for name in os.listdir(shard):
            if name.endswith(_SUFFIX):
                with suppress(FileNotFoundError):  # another process removed it
                    found.append((shard / name, (shard / name).stat()))
    return found


def _trim(shard: Path) -> None:
    room = LIMIT_BYTES // len(_SHARDS)
    for path, status in sorted(_entries_in(shard), key=lambda entry: -entry[1].st_mtime_ns):
        room -= status.st_size + _FILE_OVERHEAD
        if room < 0:
            path.unlink(missing_ok=True)


@cache
def _software() -> str:
    """Our own files stand in for our version, so that editing the compiler drops what it compiled."""
    files, folders = [], [os.path.dirname(os.path.dirname(__file__))]
    while folders:
        for entry in os.scandir(folders.pop()):
            if entry.is_file():
                with suppress(FileNotFoundError):  # an editor's scratch file
                    status = entry.stat()
                    files.append(f"{entry.name} {status.st_size} {status.st_mtime_ns}")
            elif entry.is_dir() and entry.name != "__pycache__":
                folders.append(entry.path)
    return _digest(ascii((sorted(files), sys.version, np.__version__, llvmlite.__version__)).encode())
