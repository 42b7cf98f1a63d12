"""A profile as text."""

from __future__ import annotations

import io
import math
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from rich.console import Console
from rich.table import Table

from lanewise.profiling.records import Record, Site

if TYPE_CHECKING:
    from lanewise.profiling.profile import Profile

_WIDTH = 400  # so that nothing is wrapped


def summary(profile: Profile) -> str:
    def start(record: Record) -> tuple[str, str, str]:
        line = str(record.line) if record.place.source == profile.source else f"{record.function}:{record.line}"
        return line, record.code, f"{record.count:,}"

    loops = [(*start(each), f"{each.mean_trips:,.1f}") for each in profile.loops]
    branches = [
        (*start(each), percent(each.true_count / each.count) if each.count else None) for each in profile.branches
    ]
    sites = [(*start(each), each.spec, range_of(each), overflows_of(each)) for each in profile.sites]
    tables = (
        (("line", "loop", "starts", "mean trips"), loops),
        (("line", "condition", "count", "true"), branches),
        (("line", "quantization", "count", "format", "range", "overflows"), sites),
    )
    title = f"Profile of {profile.source.name} ({profile.source.file}), {plural(profile.runs, 'run')}"
    return "\n\n".join([title, *(table(headings, rows) for headings, rows in tables if rows)])


def range_of(site: Site) -> str:
    return f"{site.min:.4g} to {site.max:.4g}" if site.count else "-"


def overflows_of(site: Site) -> str:
    if not site.overflows:
        return "none"
    return f"{plural(site.overflows, 'wrap' if site.wraps else 'saturation')}, the first at {site.first_overflow:,}"


def percent(share: float) -> str:
    """With enough digits that only never and always read as 0% and 100%."""
    margin = min(share, 1 - share)
    return f"{share:.{min(max(-math.floor(math.log10(margin)) - 1, 1), 7) if margin > 0 else 0}%}"


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    grid = Table(*headings, box=None, pad_edge=False)
    for row in rows:
        grid.add_row(*("-" if cell is None else str(cell) for cell in row))
    text = io.StringIO()
    Console(file=text, width=_WIDTH, markup=False, emoji=False, color_system=None, force_jupyter=False).print(grid)
    return "\n".join(line.rstrip() for line in text.getvalue().splitlines())
