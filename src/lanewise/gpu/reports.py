"""How `explain` shows a loop that runs on the GPU."""

from __future__ import annotations

from lanewise.explain import LoopReport


class GpuLoopReport(LoopReport):
    __slots__ = ()

    @property
    def outcome(self) -> str:
        return "on the GPU"
