"""`lw.Profile`: the counts of one or more runs of a kernel."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from lanewise.profiling.records import Branch, Loop, Record, Site, Source, Statement

if TYPE_CHECKING:
    from lanewise.profiling.proposals import Proposals
    from lanewise.report.tracing import Origin

_Record = TypeVar("_Record", bound=Record)


class Profile:
    """Made by `kernel.profile(...)` or `Profile.load`.

    Each list has the kernel's own entries in source order, and then those of the functions that it calls. A function
    that is called from several places has one set of entries.
    """

    def __init__(
        self,
        source: Source,
        records: Iterable[Record] | Callable[[], Iterable[Record]],
        runs: int = 1,
        origin: Origin | None = None,
    ) -> None:
        self.source = source
        self.runs = runs
        self.origin = origin
        self._given = records if callable(records) else list(records)

    @cached_property
    def records(self) -> list[Record]:
        """Put together when first asked for, since that takes longer than a short kernel's run."""
        merged: dict[tuple[object, ...], Record] = {}
        for record in self._given() if callable(self._given) else self._given:
            key = record.key
            merged[key] = merged[key].plus(record) if key in merged else record
        sources = dict.fromkeys([self.source, *(record.place.source for record in merged.values())])
        rank = {each: position for position, each in enumerate(sources)}
        return sorted(merged.values(), key=lambda each: (rank[each.place.source], each.line, each.place.node))

    @property
    def sources(self) -> list[Source]:
        """The kernel, and then the functions that it calls."""
        return list(dict.fromkeys([self.source, *(record.place.source for record in self.records)]))

    @property
    def branches(self) -> list[Branch]:
        """The conditions of `if`, `elif`, `while` and `a if c else b`."""
        return [each for each in self.conditions if each.kind in ("if", "while")]

    @property
    def conditions(self) -> list[Branch]:
        """The branches, and also the operands of `and` and `or` and the tests at the top of loops."""
        return self._all(Branch)

    @property
    def loops(self) -> list[Loop]:
        return self._all(Loop)

    @property
    def sites(self) -> list[Site]:
        """The fixed-point quantizations."""
        return self._all(Site)

    @property
    def statements(self) -> list[Statement]:
        return self._all(Statement)

    def _all(self, cls: type[_Record]) -> list[_Record]:
        return [record for record in self.records if isinstance(record, cls)]

    def merge(self, *others: Profile) -> Profile:
        """A new profile of all the runs. The order makes no difference to the counts."""
        records, sources = list(self.records), {source: source for source in self.sources}
        for other in others:
            if other.source.digest != self.source.digest:
                ours, theirs = self.source.name, other.source.name
                which = f"two versions of {ours}" if ours == theirs else f"{ours} and {theirs}"
                raise ValueError(f"profiles of different source can't be merged, and these are of {which}")
            sources[other.source] = self.source
            for record in other.records:
                records.append(record.moved_to(sources.setdefault(record.place.source, record.place.source)))
        return Profile(self.source, records, self.runs + sum(other.runs for other in others), self.origin)

    def __add__(self, other: Profile) -> Profile:
        return self.merge(other) if isinstance(other, Profile) else NotImplemented

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Profile):
            return NotImplemented
        return (self.source, self.runs, set(self.records)) == (other.source, other.runs, set(other.records))

    def propose(self, headroom: int = 0) -> Proposals:
        """Integer bits for each format, from the ranges of its sites. `headroom` is added to what is only observed."""
        from lanewise.profiling.proposals import propose

        return propose(self.sites, headroom)

    def save(self, path: str | os.PathLike[str]) -> None:
        from lanewise.profiling.files import encode

        Path(path).write_text(encode(self), encoding="utf-8")

    @staticmethod
    def load(path: str | os.PathLike[str]) -> Profile:
        from lanewise.profiling.files import decode

        return decode(Path(path).read_bytes(), os.fspath(path))

    def save_html(self, path: str | os.PathLike[str]) -> None:
        from lanewise.report.page import page

        Path(path).write_text(page(self.origin, self), encoding="utf-8")

    def _repr_html_(self) -> str:
        from lanewise.report.page import inline

        return inline(self.origin, self)

    def __reduce__(self) -> tuple[object, ...]:
        from lanewise.profiling.files import decode, encode

        return decode, (encode(self).encode(), "a pickled profile")

    def __repr__(self) -> str:
        from lanewise.profiling.summary import summary

        return summary(self)
