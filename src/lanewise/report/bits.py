"""The chart of the bits that each quantization uses. Bit `k` is worth `2 ** k`, and the high ones are on the left."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal, NamedTuple

from lanewise.profiling.records import Site

_WIDTH = 460
_WIDEST_CELL = 14
_MOST_LACKING = 16  # a value that is far out of range would squeeze all the rest

Use = Literal["fraction", "used", "unused", "held", "saturated", "wrapped"]


class Span(NamedTuple):
    use: Use
    left: float
    width: float
    bits: int


class Bar(NamedTuple):
    site: Site
    spans: list[Span]
    proved_at: float | None


class Chart(NamedTuple):
    width: float
    cell: float
    point: float  # where the binary point is
    bars: list[Bar]


def chart(sites: Sequence[Site]) -> Chart:
    ranges = [_ranges(site) for site in sites]
    top = max(0, *(high for own in ranges for _, _, high in own)) + 1
    bottom = min(0, *(low for own in ranges for _, low, _ in own))
    cell = min(_WIDEST_CELL, _WIDTH / (top - bottom))

    def left(bit: int) -> float:
        return round((top - bit) * cell, 2)

    def bar(site: Site, own: list[tuple[Use, int, int]]) -> Bar:
        spans = [Span(use, left(high), round((high - low) * cell, 2), high - low) for use, low, high in own]
        proved = site.proved_bits
        return Bar(site, spans, left(proved) if proved is not None and bottom <= proved <= top else None)

    return Chart(left(bottom), cell, left(0), list(map(bar, sites, ranges)))


def _ranges(site: Site) -> list[tuple[Use, int, int]]:
    """Each runs from its low bit up to, but not including, its high one."""
    low, high = -site.spec.frac_bits, site.spec.int_bits
    ranges: list[tuple[Use, int, int]]
    if not site.count:
        return [("held", low, high)]
    needed = high + _MOST_LACKING if site.observed_bits is None else min(site.observed_bits, high + _MOST_LACKING)
    if site.overflows:  # even where more bits wouldn't help, as with a negative value and no sign
        needed = max(needed, high + 1)
    used = min(needed, high)
    ranges = [
        ("fraction", low, min(used, 0)),
        ("used", max(low, 0), used),
        ("unused", used, high),
        ("wrapped" if site.wraps else "saturated", high, needed),
    ]
    return [each for each in ranges if each[1] < each[2]]
