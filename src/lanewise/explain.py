"""What the compiler did with each loop of a kernel, in the terms of its source."""

from __future__ import annotations

import linecache
import os
import textwrap
from collections.abc import Mapping, Sequence
from pathlib import Path
from types import CodeType
from typing import TYPE_CHECKING, NamedTuple

from lanewise.numeric.kinds import Kind, RecordKind

if TYPE_CHECKING:
    from lanewise.frontend.translation import SourceLoop
    from lanewise.ir.instructions import Location
    from lanewise.report.tracing import Origin
    from lanewise.vectorizer.driver import Verdict

_VANISHED = "no loop is left: it never repeats, was unrolled, or computes nothing that is used"
_WIDTH = 100


def signature(code: CodeType, kinds: Sequence[Kind], result: Kind) -> str:
    parameters = (f"{name}: {_brief(kind)}" for name, kind in zip(code.co_varnames, kinds, strict=False))
    return f"{code.co_qualname}({', '.join(parameters)}) -> {_brief(result)}"


def _brief(kind: Kind) -> str:
    """A model's state can have fields enough to fill a page."""
    return f"{kind.cls.__name__}(...)" if isinstance(kind, RecordKind) and len(repr(kind)) > _WIDTH else repr(kind)


class LoopReport(NamedTuple):
    line: int
    vectorized: bool
    lanes: int
    reason: str  # how it was vectorized, or why not and what to change
    parallel: bool  # whether it runs on threads
    file: str
    function: str

    @classmethod
    def of(cls, loop: SourceLoop, verdicts: Sequence[Verdict], in_order: Mapping[Location, str]) -> LoopReport:
        """A source loop has a verdict for each copy, such as one for each call of its function. The best is shown."""
        origin = loop.origin
        own = [verdict for verdict in verdicts if verdict.origin == origin]
        best = max(own, key=lambda verdict: (verdict.vectorized, verdict.lanes), default=None)
        vectorized, lanes, reason = (best.vectorized, best.lanes, best.reason) if best else (False, 1, _VANISHED)
        if origin in in_order:
            reason += f"; it runs on one thread, because {in_order[origin]}"
        parallel = loop.parallel and best is not None and origin not in in_order
        return cls(origin.line, vectorized, lanes, reason, parallel, origin.file, origin.function)

    @property
    def outcome(self) -> str:
        vectors = f"vectorized, {self.lanes} lanes" if self.vectorized else "not vectorized"
        return f"on threads, {vectors}" if self.parallel else vectors

    def __str__(self) -> str:
        source = linecache.getline(self.file, self.line).strip()
        summary = self.outcome + (f": {self.reason}" if self.reason else "")
        wrapped = textwrap.fill(summary, _WIDTH, initial_indent=" " * 4, subsequent_indent=" " * 6)
        return f"  line {self.line}: {source}\n{wrapped}"


class Explanation:
    """`loops` holds the kernel's own loops in source order, and then those of the functions that it calls."""

    def __init__(self, signature: str, processor: str, loops: list[LoopReport], origin: Origin) -> None:
        self.signature = signature
        self.processor = processor
        self.loops = loops
        self.origin = origin

    def save_html(self, path: str | os.PathLike[str]) -> None:
        """Writes the full report as one file, which needs no network."""
        from lanewise.report.page import page

        Path(path).write_text(page(self.origin), encoding="utf-8")

    def _repr_html_(self) -> str:
        from lanewise.report.page import inline

        return inline(self.origin)

    def __repr__(self) -> str:
        lines = [f"{self.signature}, for {self.processor}"]
        function = None
        for loop in self.loops:
            if function != (loop.function, loop.file):
                function = (loop.function, loop.file)
                lines.append(f"In {loop.function} ({os.path.basename(loop.file)}):")
            lines.append(str(loop))
        return "\n".join(lines if self.loops else [*lines, "It has no loops."])
