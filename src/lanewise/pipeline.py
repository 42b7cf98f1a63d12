"""From a Python function to machine code, top to bottom."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from lanewise.backends.llvm.frame import Failure
from lanewise.backends.llvm.lowering import frame_words, lower
from lanewise.frontend.paths import Path
from lanewise.frontend.translate import translate
from lanewise.ir.instructions import Function, Location
from lanewise.ir.printer import print_module
from lanewise.numeric.kinds import Kind
from lanewise.optimizer import optimize
from lanewise.runtime.compiled import Compiled
from lanewise.runtime.entry import add_entry
from lanewise.runtime.fingerprints import fingerprint
from lanewise.runtime.loader import ObjectCode
from lanewise.runtime.polls import Line, add_polls, long_lines
from lanewise.runtime.processor import check_known, chosen_model, runnable
from lanewise.runtime.workload import ShortCall, short_call
from lanewise.targets.cpu import target_for
from lanewise.vectorizer.driver import Options, Verdict, vectorize

if TYPE_CHECKING:
    from lanewise.explain import Explanation
    from lanewise.kernel import Kernel
    from lanewise.optimizer import AfterPass
    from lanewise.profiling.trail import Trail


class Optimized:
    """A kernel's IR, ready for the back end. Lowering changes it, so ask for one product only."""

    _after_pass: AfterPass | None = None  # for a report, which also lists the costs of plans

    def __init__(
        self,
        kernel: Kernel[..., Any],
        arguments: Sequence[object],
        kinds: Sequence[Kind],
        variable: frozenset[Path],
        overlapping: bool,
    ) -> None:
        self.kernel, self.kinds, self.overlapping = kernel, kinds, overlapping
        self.model = chosen_model()
        check_known(self.model)
        self.target = target_for(*self.model)
        self.verifying = os.environ.get("LANEWISE_VERIFY", "0") not in ("", "0")
        self.functions: list[Function] = []  # those that may raise, each ahead of its callers
        self.verdicts: list[Verdict] = []
        self.in_order: dict[Location, str] = {}  # why a prange loop runs on one thread
        self.short: ShortCall | None = None
        self._long_lines: set[Line] = set()
        self.profile_note = ""
        self.trail = self._new_trail()

        self.translation = translate(
            kernel.definition,
            arguments,
            kinds,
            variable=variable,
            overlapping=overlapping,
            has_fma=self._has_fma(),
            has_numpy=kernel.options.target == "cpu",
            observer=self.trail,
        )
        self.module, self.function = self.translation.module, self.translation.function
        self._translated()
        for callee in self.translation.callees:
            optimize(callee, self._vectorize, self.verifying)
            self.functions.append(callee)
        if parallel := {loop.origin for loop in self.translation.loops if loop.parallel}:
            self._outline(parallel)
        optimize(self.function, self._vectorize, self.verifying, self._after_pass)
        self.functions.append(self.function)

    def _new_trail(self) -> Trail | None:
        guidance = self.kernel.options.guidance
        return guidance and guidance.new_trail()

    def _translated(self) -> None:
        if self.trail and (guidance := self.kernel.options.guidance):
            self.profile_note = guidance.weigh(self.module, self.trail)

    def _has_fma(self) -> bool:
        return self.target.has_fma

    def _outline(self, origins: set[Location]) -> None:
        from lanewise.parallel.driver import Threading
        from lanewise.parallel.preparation import prepare

        prepare(self.function, self.verifying)
        threading = Threading(self.module, origins, self.overlapping)
        threading.outline_loops(self.function)
        self.in_order = threading.in_order
        for outlined in threading.outlined:
            earlier = len(self.verdicts)
            optimize(outlined.piece, self._vectorize, self.verifying, self._after_pass)
            lanes = [verdict.lanes for verdict in self.verdicts[earlier:] if verdict.origin == outlined.origin]
            outlined.expect_lanes(max(lanes, default=1))
            self.functions += outlined.functions

    def _vectorize(self, function: Function) -> bool:
        if function is self.function:  # while its loops are still those of the source
            self.short = short_call(function)
        self._long_lines |= long_lines(function)
        options = Options(simd=self.kernel.options.simd, lists_costs=self._after_pass is not None)
        verdicts = vectorize(function, self.target, options)
        self.verdicts += verdicts
        if function is self.function and self.short and len(verdicts) == 1 and verdicts[0].vectorized:
            self.short = self.short.in_lanes(verdicts[0].lanes)
        return bool(verdicts)

    def _lower(self) -> list[Failure]:
        for function in self.functions:
            add_polls(self.module, function, self._long_lines)
        return lower(self.module, self.functions, self.target)

    def compiled(self) -> Compiled:
        translation = self.translation
        failures = self._lower()
        self.function.linkage = "internal"
        add_entry(translation, self.kinds, frame_words(failures), self.short, self.overlapping)
        raised = {tuple(site): path for site, path in translation.raises.items()}
        passed = [capture for capture in translation.captures if capture.kind is not None]
        constant = [capture for capture in translation.captures if capture.kind is None]
        return Compiled(
            ObjectCode.generate(self.module, runnable(self.model)),
            translation.result,
            [capture.path for capture in passed],
            [capture.path for capture in constant],
            [fingerprint(capture.kind or capture.value) for capture in (*constant, *passed)],
            failures,
            {number: raised[failure[:2]] for number, failure in enumerate(failures) if failure[:2] in raised},
            translation.warnings,
            [cell.kind for cell in translation.cells],
        )

    def ir(self) -> str:
        self.module.triple = self.model.triple
        return print_module(self.module)

    def assembly(self) -> str:
        self._lower()
        return self.model.assembly(print_module(self.module))

    def explanation(self) -> Explanation:
        from lanewise.explain import Explanation, LoopReport, signature

        return Explanation(
            signature(self.kernel.definition.function.__code__, self.kinds, self.translation.result),
            f"{self.model.cpu} ({self.target.unit.name})" + (self.profile_note and f"; {self.profile_note}"),
            [LoopReport.of(loop, self.verdicts, self.in_order) for loop in self.translation.loops],
            (self.kernel.definition.function, self.kernel.options, self.kinds),
        )
