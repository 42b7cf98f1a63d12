"""How `explain` shows a loop that runs on the GPU."""

from __future__ import annotations

import linecache

from lanewise.explain import LoopReport


class GpuLoopReport(LoopReport):
    __slots__ = ()

    def __str__(self) -> str:
        return f"  line {self.line}: {linecache.getline(self.file, self.line).strip()}\n    on the GPU: {self.reason}"
