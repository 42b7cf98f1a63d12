"""`lanewise info` and `lanewise cache clear`."""

from __future__ import annotations

import platform
from importlib.metadata import version

import llvmlite.binding as llvm
from rich.console import Console
from rich.filesize import decimal
from rich.table import Table

from lanewise.backends.llvm.machine import host
from lanewise.runtime import cache
from lanewise.runtime.processor import check_known, chosen_model
from lanewise.runtime.vulkan.devices import summary
from lanewise.targets.cpu import target_for


def show_info() -> None:
    model = chosen_model()
    check_known(model)
    target = target_for(*model)
    entries = cache.entries()
    size = sum(status.st_size for _, status in entries)
    rows = {
        "lanewise": version("lanewise"),
        "Python": platform.python_version(),
        "NumPy": version("numpy"),
        "LLVM": f"{'.'.join(map(str, llvm.llvm_version_info))} (llvmlite {version('llvmlite')})",
        "CPU": f"{host().cpu} ({host().triple})",
        "CPU features": " ".join(feature[1:] for feature in host().features.split(",") if feature.startswith("+")),
        "Compiling for": f"{model.cpu}: {target.unit.name}, {target.vector_bits}-bit vectors",
        "GPUs": summary(),
        "Cache": str(cache.folder()),
        "Cache size": f"{decimal(size)} in {len(entries)} entries, of at most {decimal(cache.LIMIT_BYTES)}",
    }
    table = Table.grid(padding=(0, 2))
    table.add_column(style="bold", no_wrap=True)
    table.add_column(overflow="fold")
    for label, text in rows.items():
        table.add_row(label, text)
    console = Console(markup=False, highlight=False, emoji=False)
    if not console.is_terminal:  # a path must stay on one line for whatever reads it
        console.width = max(console.width, len(rows["Cache"]) + 20)
    console.print(table)


def clear_cache() -> None:
    print(f"Removed {cache.clear()} entries from {cache.folder()}")
