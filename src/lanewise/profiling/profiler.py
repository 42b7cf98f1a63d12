"""Runs a kernel's instrumented twin."""

from __future__ import annotations

import threading
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from lanewise.dispatch import Dispatcher
from lanewise.ir.instructions import Location
from lanewise.kernel import Kernel
from lanewise.numeric.kinds import Kind
from lanewise.pipeline import Optimized
from lanewise.profiling.instrument import Instruments
from lanewise.profiling.places import source_of
from lanewise.profiling.profile import Profile
from lanewise.profiling.quantizations import QuantizationTrail


class Profiler:
    """A kernel keeps its own, so that only the first run for each set of types compiles."""

    def __init__(self, kernel: Kernel[..., Any]) -> None:
        function = kernel.definition.function
        self._options = kernel.options._replace(target="cpu", guidance=None)
        # The code holds the address of its counters, so it can't go to disk. Vectors hide the cost of counting.
        self._twin: Kernel[..., Any] = Kernel(function, self._options._replace(cache=False, simd=True))
        self._twin._disabled = False
        self._twin._made_dispatcher = self._dispatcher = _Dispatcher(self._twin)
        self._running = threading.RLock()

    def run(self, given: Sequence[object], keywords: Mapping[str, object]) -> Profile:
        function = self._twin.definition.function
        with self._running:
            try:
                self._twin(*given, **keywords)
            finally:  # also after an exception, since the functions that did return have left their counts
                taken = [(each, kinds, each.tallies.take()) for each, kinds in self._dispatcher.instruments]
        instruments, kinds, words = next((each, kinds, words) for each, kinds, words in taken if words)
        return Profile(instruments.source, partial(instruments.records, words), 1, (function, self._options, kinds))


class _Dispatcher(Dispatcher):
    def __init__(self, kernel: Kernel[..., Any]) -> None:
        super().__init__(kernel)
        self.instruments: list[tuple[Instruments, Sequence[Kind]]] = []

    def _optimize(self, arguments: Sequence[object], kinds: Sequence[Kind], overlapping: bool) -> Optimized:
        instrumented = _Instrumented(self._kernel, arguments, kinds, self._variable, overlapping)
        self.instruments.append((instrumented.instruments, kinds))
        return instrumented


class _Instrumented(Optimized):
    trail: QuantizationTrail

    def _new_trail(self) -> QuantizationTrail:
        return QuantizationTrail()

    def _translated(self) -> None:
        self.instruments = Instruments(source_of(self.kernel.definition.function), self.translation, self.trail)

    def _outline(self, origins: set[Location]) -> None:
        # The first overflow has a position, and recursive functions add to the buffer themselves: both need one thread.
        if not self.trail.quantizations and not self.translation.callees:
            super()._outline(origins)
