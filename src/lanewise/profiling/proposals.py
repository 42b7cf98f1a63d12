"""Proposes integer bits for each format, from the ranges at its sites."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from typing import Literal, NamedTuple

from lanewise.fixedpoint.formats import FixedFormat, format_object
from lanewise.numeric.bits import signed_width
from lanewise.numeric.fixed_format import MAX_DECLARED_BITS, Format, format_for
from lanewise.profiling.records import Site
from lanewise.profiling.summary import table

Basis = Literal["proved", "observed", "wraps", "unknown"]


class Proposal(NamedTuple):
    """`basis` says what `proposed` rests on.

    "proved": no input can overflow it, while the other formats stay as they are. "observed": the profiled inputs
    didn't. "wraps": the format wrapped, as it is meant to, so its width is part of the algorithm and stays.
    "unknown": there was no value, or an infinite one, so it stays.
    """

    format: FixedFormat
    proposed: FixedFormat
    basis: Basis
    observed_bits: int | None
    proved_bits: int | None
    sites: list[Site]

    @property
    def lines(self) -> list[int]:
        return sorted({site.line for site in self.sites})


class Proposals(list[Proposal]):
    @property
    def formats(self) -> dict[FixedFormat, FixedFormat]:
        """Each format with the one proposed for it, as `lw.with_formats` and `lw.search_formats` take them."""
        return {each.format: each.proposed for each in self}

    def __repr__(self) -> str:
        rows = [
            (
                each.format,
                each.proposed,
                each.basis,
                each.observed_bits,
                each.proved_bits,
                ", ".join(map(str, each.lines)),
            )
            for each in self
        ]
        return table(("format", "proposed", "basis", "observed bits", "proved bits", "lines"), rows)


def propose(sites: Iterable[Site], headroom: int) -> Proposals:
    if headroom < 0:
        raise ValueError(f"headroom is a number of extra integer bits, so it can't be {headroom}")
    by_format: dict[Format, list[Site]] = defaultdict(list)
    for site in sites:
        by_format[site.spec].append(site)
    return Proposals(_proposal(spec, own, headroom) for spec, own in by_format.items())


def _proposal(spec: Format, sites: list[Site], headroom: int) -> Proposal:
    observed = _greatest([site.observed_bits for site in sites if site.count])
    proved = _greatest([site.proved_bits for site in sites])
    basis: Basis
    signed, ranges = spec.signed, [each for site in sites if (each := site.raw_range)]
    if any(site.wraps for site in sites) and not spec.iso_name:  # in C, an overflow that doesn't saturate is a fault
        basis, int_bits = "wraps", spec.int_bits
    elif not signed and observed is not None and any(low < 0 for low, _ in ranges):
        observed = max(signed_width(*each) for each in ranges) - spec.frac_bits
        basis, int_bits, signed = "observed", observed + headroom, True
    elif proved is not None and proved <= (spec.int_bits if observed is None else observed + headroom):
        basis, int_bits = "proved", proved
    elif observed is not None:
        basis, int_bits = "observed", observed + headroom
    else:
        basis, int_bits = "unknown", spec.int_bits
    frac_bits = min(spec.frac_bits, MAX_DECLARED_BITS - int_bits)
    is_same = (signed, int_bits) == (spec.signed, spec.int_bits)
    proposed = spec if is_same else format_for(signed, int_bits, frac_bits, spec.rounding, spec.overflow)
    return Proposal(format_object(spec), format_object(proposed), basis, observed, proved, sites)


def _greatest(bits: list[int | None]) -> int | None:
    known = [each for each in bits if each is not None]
    return max(known) if known and len(known) == len(bits) else None
