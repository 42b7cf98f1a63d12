"""Writes a kernel, or the functions of LLVM text, as files for another target."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, cast

from lanewise.errors import CompileError
from lanewise.runtime.lock import compiling

if TYPE_CHECKING:
    from lanewise.frontend.source import Definition
    from lanewise.ir.instructions import Module
    from lanewise.kernel import Kernel, Options
    from lanewise.numeric.kinds import Kind

Files = dict[str, bytes]  # by name

# The module that is the `Exporter` for each target. NNN stands for a processor's number.
TARGETS = {
    **dict.fromkeys(("c", "host", "aarch64", "riscv64", "cortex-m4", "cortex-m55"), "lanewise.firmware.exporter"),
    "readmemh": "lanewise.firmware.vectors",
    "spirv-vulkan": "lanewise.gpu.exporter",
    "spirv-opencl": "lanewise.gpu.exporter",
    "amdgcn-gfxNNN": "lanewise.gpu.exporter",
    "ptx": "lanewise.gpu.exporter",
}


class Request(NamedTuple):
    """A kernel, with an argument and its kind for each parameter."""

    name: str  # fit for a file and for a symbol
    definition: Definition
    arguments: Sequence[object]
    kinds: Sequence[Kind]
    options: Options


class Exporter(Protocol):
    def export_kernel(self, request: Request, target: str) -> Files: ...
    def export_module(self, module: Module, name: str, target: str) -> Files: ...


def export(
    kernel: Kernel[..., Any],
    folder: str | os.PathLike[str],
    given: Sequence[object],
    keywords: Mapping[str, object],
    target: str,
) -> list[Path]:
    exporter, dispatcher = _exporter(target), kernel._dispatcher
    arguments = dispatcher.bind(given, keywords)
    name = identifier(kernel.definition.function.__name__)
    try:
        with compiling():
            request = Request(name, kernel.definition, arguments, dispatcher.kinds(arguments), kernel.options)
            files = exporter.export_kernel(request, target)
    except CompileError as error:
        raise error.with_traceback(None) from None
    return _write(files, Path(folder))


def export_module(module: Module, name: str, folder: str | os.PathLike[str], target: str) -> list[Path]:
    return _write(_exporter(target).export_module(module, identifier(name), target), Path(folder))


def identifier(name: str) -> str:
    """A name that is safe in a path, and that every assembler takes."""
    plain = re.sub(r"[^A-Za-z0-9_]+", "_", name.strip("<>"))
    return plain if plain[:1].isalpha() else f"kernel_{plain}"


def _exporter(target: str) -> Exporter:
    for pattern, module in TARGETS.items():
        if re.fullmatch(pattern.replace("NNN", "[0-9a-f]+"), target):
            return cast("Exporter", import_module(module))
    raise ValueError(f"there is no target {target!r}; use one of {', '.join(TARGETS)}")


def _write(files: Files, folder: Path) -> list[Path]:
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (folder / name).write_bytes(content)
    return [folder / name for name in files]
