"""Runs a kernel's instrumented twin."""

from __future__ import annotations

import threading
from collections.abc import Mapping, Sequence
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
        self._code, self._source = function.__code__, source_of(function)

    def run(self, given: Sequence[object], keywords: Mapping[str, object]) -> Profile:
        function, dispatcher = self._twin.definition.function, self._dispatcher
        if function.__code__ is not self._code:
            self._code, self._source = function.__code__, source_of(function)
        arguments = dispatcher.bind(given, keywords)
        kinds = dispatcher.kinds(arguments)
        with self._running:
            for instruments in dispatcher.instruments:
                instruments.reset()
            self._twin(*given, **keywords)
            records = [record for each in dispatcher.instruments if each.has_run for record in each.records()]
        return Profile(self._source, records, origin=(function, self._options, kinds))


class _Dispatcher(Dispatcher):
    def __init__(self, kernel: Kernel[..., Any]) -> None:
        super().__init__(kernel)
        self.instruments: list[Instruments] = []

    def _optimize(self, arguments: Sequence[object], kinds: Sequence[Kind], overlapping: bool) -> Optimized:
        instrumented = _Instrumented(self._kernel, arguments, kinds, self._variable, overlapping)
        self.instruments.append(instrumented.instruments)
        return instrumented


class _Instrumented(Optimized):
    trail: QuantizationTrail

    def _new_trail(self) -> QuantizationTrail:
        return QuantizationTrail()

    def _translated(self) -> None:
        self.instruments = Instruments(self.translation, self.trail)

    def _outline(self, origins: set[Location]) -> None:
        if not self.trail.quantizations:  # else in order, since the first overflow has a position
            super()._outline(origins)
