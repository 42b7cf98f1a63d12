"""The kernel that `lw.jit(target="vulkan")` makes."""

from __future__ import annotations

import os
from types import FunctionType
from typing import TYPE_CHECKING, Any

from lanewise.kernel import Kernel, Options
from lanewise.runtime.vulkan.arrays import Unwrapped, run_undecorated
from lanewise.runtime.vulkan.session import Session

if TYPE_CHECKING:
    from pathlib import Path

    from lanewise.explain import Explanation


class GpuKernel(Kernel[..., Any]):
    """Wraps each call of the native serial code in a session, which moves the arrays."""

    def __init__(self, function: FunctionType, options: Options) -> None:
        super().__init__(function, options)
        self._serial: Kernel[..., Any] = Kernel(function, options)

    def __call__(self, /, *arguments: object, **keywords: object) -> object:
        if self._disabled:
            return run_undecorated(self.py_func, arguments, keywords)
        call = Unwrapped(arguments, keywords)
        return call.wrap(Session(call.regions).run(self._serial, call.arguments, call.keywords))

    def explain(self, /, *arguments: object, **keywords: object) -> Explanation:
        call = Unwrapped(arguments, keywords)
        return self._serial.explain(*call.arguments, **call.keywords)

    def ir(self, /, *arguments: object, **keywords: object) -> str:
        call = Unwrapped(arguments, keywords)
        return self._serial.ir(*call.arguments, **call.keywords)

    def asm(self, /, *arguments: object, **keywords: object) -> str:
        """The SPIR-V of each launch, as text."""
        call = Unwrapped(arguments, keywords)
        return self._serial.asm(*call.arguments, **call.keywords)

    def export(
        self, folder: str | os.PathLike[str], /, *arguments: object, target: str, **keywords: object
    ) -> list[Path]:
        call = Unwrapped(arguments, keywords)
        return self._serial.export(folder, *call.arguments, target=target, **call.keywords)
