"""Gathers the parts of the report, and fills in its template."""

from __future__ import annotations

import math
import os
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import jinja2
from markupsafe import Markup

from lanewise.explain import LoopReport
from lanewise.profiling import summary
from lanewise.profiling.profile import Profile
from lanewise.profiling.records import Branch, Loop, Record, Site, Source
from lanewise.report import bits, graphs, listings
from lanewise.report.outline import outline
from lanewise.report.tracing import Origin, Trace, trace
from lanewise.runtime.lock import compiling
from lanewise.vectorizer.driver import Cost


class Line(NamedTuple):
    number: int
    code: Markup
    indent: int
    runs: int | None
    heat: float
    verdicts: list[LoopReport]
    loops: list[Loop]
    branches: list[Branch]
    sites: list[Site]


class Plans(NamedTuple):
    loop: LoopReport
    costs: list[Cost]  # the loop as written first


def page(origin: Origin | None, profile: Profile | None = None, is_inline: bool = False) -> str:
    """A profile that was loaded has no origin, and so its page lacks the compiler's parts."""
    traced = outlined = None
    if origin:
        with compiling():
            traced, outlined = trace(origin), outline(origin, profile)
    counts = profile or (outlined and outlined.estimate)
    assert counts is not None
    return _template().render(
        counts=counts,
        profile=profile,
        traced=traced,
        listings=_listings(counts, traced.explanation.loops if traced else []),
        chart=counts.sites and bits.chart(counts.sites),
        source_graph=outlined and outlined.graph,
        plans=traced and _plans(traced),
        is_inline=is_inline,
    )


def inline(origin: Origin | None, profile: Profile | None = None) -> str:
    """For a notebook: in a frame, so that neither page's styles reach the other."""
    frame = (
        '<iframe sandbox title="lanewise report" srcdoc="{}" style="width: 100%; height: 640px; border: 0"></iframe>'
    )
    return str(Markup(frame).format(page(origin, profile, is_inline=True)))


@cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("lanewise.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "assembly_lines": listings.assembly_lines,
        "steps": listings.steps,
        "drawn": graphs.draw,
        "plural": summary.plural,
        "percent": summary.percent,
        "range": summary.range_of,
        "overflows": summary.overflows_of,
        "rough": _rough,
        "with_code": _with_code,
    }
    environment.globals["LINE"] = graphs.LINE
    return environment.get_template("page.html")


def _listings(counts: Profile, verdicts: Sequence[LoopReport]) -> list[tuple[Source, list[Line]]]:
    at: dict[tuple[str, int], list[Record]] = defaultdict(list)
    runs: dict[tuple[str, int], int] = {}
    for record in (*counts.loops, *counts.branches, *counts.sites):
        at[record.place.source.file, record.line].append(record)
    for statement in counts.statements:
        key = statement.place.source.file, statement.line
        runs[key] = max(runs.get(key, 0), statement.count)
    hottest = max(runs.values(), default=0)

    def line(source: Source, number: int, text: str, code: Markup) -> Line:
        key = source.file, number
        return Line(
            number,
            code,
            len(text) - len(text.lstrip()),
            runs.get(key),
            graphs.heat(runs.get(key, 0), hottest),
            [each for each in verdicts if (os.path.basename(each.file), each.line) == key],
            [each for each in at[key] if isinstance(each, Loop)],
            [each for each in at[key] if isinstance(each, Branch)],
            [each for each in at[key] if isinstance(each, Site) and each.overflows],
        )

    def lines(source: Source) -> list[Line]:
        both = zip(source.lines, listings.python_lines(source.lines), strict=True)
        return [line(source, number, *each) for number, each in enumerate(both, source.first_line)]

    return [(each, lines(each)) for each in counts.sources if not any(_holds(other, each) for other in counts.sources)]


def _holds(outer: Source, inner: Source) -> bool:
    return outer.file == inner.file and 0 < inner.first_line - outer.first_line < len(outer.lines)


def _plans(traced: Trace) -> list[Plans]:
    plans = []
    for loop in traced.explanation.loops:
        place = loop.file, loop.line
        own = [each for each in traced.verdicts if each.origin and each.origin[:2] == place]
        best = max(own, key=lambda verdict: (verdict.vectorized, verdict.lanes), default=None)
        plans.append(Plans(loop, [cost for cost in sorted(best.costs if best else ()) if math.isfinite(cost.cycles)]))
    return plans


def _with_code(reason: str) -> Markup:
    """What stands in backticks is set as code."""
    pieces = enumerate(reason.split("`"))
    return Markup().join(Markup("<code>{}</code>").format(piece) if index % 2 else piece for index, piece in pieces)


def _rough(number: float) -> str:
    """To three digits."""
    if 1000 <= number < 1e12:
        return f"{float(f'{number:.3g}'):,.0f}"
    return "0" if number < 1e-9 else f"{number:.3g}"
