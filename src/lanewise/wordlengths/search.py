"""`lw.search_formats`: the fewest fractional bits with which a model is good enough.

The trials of a round are fixed before it starts, and ties go to the earlier format, so the answer doesn't depend on
where the trials run or on which ends first.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Executor, as_completed
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

from lanewise.errors import CompileError
from lanewise.fixedpoint.formats import UQ, FixedFormat, Q, RealFormat
from lanewise.pickling import Parcel
from lanewise.profiling.summary import plural, table
from lanewise.wordlengths.noise import run_copy, run_with_floats, sqnr
from lanewise.wordlengths.substitution import Substitution, real_part

Widths = tuple[int, ...]  # one for each format

# How a model fails when a format is too narrow for it: bits that it names are gone, or a divisor has become zero.
_TOO_NARROW = (CompileError, ArithmeticError, IndexError, ValueError, AssertionError)


@dataclass(frozen=True)
class SearchResult:
    formats: dict[FixedFormat, FixedFormat]  # each format with the one found for it, as `lw.with_formats` takes them
    quality: float
    trials: int
    names: dict[FixedFormat, str]

    @property
    def bits_before(self) -> int:
        return sum(format.width for format in self.formats)

    @property
    def bits(self) -> int:
        """The sum of the widths."""
        return sum(format.width for format in self.formats.values())

    def __repr__(self) -> str:
        rows = [(self.names.get(old), old, new, f"{old.width} -> {new.width}") for old, new in self.formats.items()]
        outcome = f"{self.bits_before} -> {self.bits} bits, with a quality of {self.quality:.4g}"
        return f"{table(('name', 'format', 'found', 'bits'), rows)}\n{outcome}, after {plural(self.trials, 'trial')}"


def search_formats(
    model: Callable[..., object],
    /,
    *arguments: object,
    formats: Iterable[FixedFormat] | Mapping[FixedFormat, FixedFormat],
    at_least: float,
    quality: Callable[[Any], float] | None = None,
    executor: Executor | None = None,
    progress: bool = True,
) -> SearchResult:
    """Takes fractional bits from `formats` while `quality(model(*arguments))` stays `at_least`.

    The quality is by default the SQNR against the model run with floats. If `formats` is a mapping, the search starts
    from its values. No single bit can be taken from the answer, though a smaller one may exist.
    """
    given = formats.items() if isinstance(formats, Mapping) else ((format, format) for format in formats)
    starts = {real_part(old): real_part(start) for old, start in given}
    if not starts:
        raise ValueError("`formats` is empty; give those whose bits may be cut")
    quality = quality or partial(sqnr, reference=run_with_floats(model, *arguments))
    problem = _Problem(model, arguments, starts, quality)
    widest = tuple(start.width for start in starts.values())

    substitution = Substitution(problem.formats(widest))
    best = problem.measure(substitution)
    for format in starts:
        if format not in substitution.met:
            raise ValueError(f"the model doesn't reach {format} through a global, a closure, a field or an argument")
    if not best >= at_least:
        raise ValueError(
            f"the quality is {best:.4g} before any bit is cut, short of {at_least}; start from wider formats"
        )

    columns = "{task.description}", BarColumn(), MofNCompleteColumn(), "trials", TimeElapsedColumn()
    with Progress(*columns, console=Console(stderr=True), disable=not progress) as bar:
        trials = _Trials(problem, {widest: best}, executor, bar)
        found = _trim(trials, _widen(trials, _floors(trials, widest, at_least), widest, at_least), at_least)
    names: dict[FixedFormat, str] = {format: name for format in starts if (name := substitution.name_of(format))}
    return SearchResult(problem.formats(found), trials.known[found], len(trials.known), names)


class _Problem(NamedTuple):
    model: Callable[..., object]
    arguments: tuple[object, ...]
    starts: dict[RealFormat, RealFormat]
    quality: Callable[[Any], float]

    def formats(self, widths: Widths) -> dict[FixedFormat, FixedFormat]:
        return {old: _cut(start, width) for (old, start), width in zip(self.starts.items(), widths, strict=True)}

    def measure(self, substitution: Substitution) -> float:
        return float(self.quality(run_copy(substitution, self.model, self.arguments)))


def _cut(format: RealFormat, width: int) -> RealFormat:
    if width == format.width:
        return format
    return (Q if format.signed else UQ)(format.int_bits, width - format.int_bits, format.rounding, format.overflow)


def _trial(parcel: Parcel[_Problem], widths: Widths, must_run: bool = False) -> float:
    problem = parcel.contents
    try:
        measured = problem.measure(Substitution(problem.formats(widths)))
    except _TOO_NARROW:
        if must_run:
            raise
        return -math.inf
    return -math.inf if math.isnan(measured) else measured


class _Trials:
    """Runs rounds of trials, each only once."""

    def __init__(self, problem: _Problem, known: dict[Widths, float], executor: Executor | None, bar: Progress) -> None:
        self.known = known
        self._parcel, self._executor, self._bar = Parcel(problem), executor, bar
        self._task = bar.add_task("", completed=len(known))
        if executor:  # else a worker that can't run the model at all would pass for formats that are too narrow
            executor.submit(_trial, self._parcel, next(iter(known)), True).result()

    def run(self, candidates: Sequence[Widths], doing: str, expected_later: int = 0) -> list[float]:
        new = [widths for widths in dict.fromkeys(candidates) if widths not in self.known]
        self._bar.update(self._task, description=doing, total=len(self.known) + len(new) + expected_later)
        for widths, measured in self._measure(new):
            self.known[widths] = measured
            self._bar.advance(self._task)
        return [self.known[widths] for widths in candidates]

    def _measure(self, candidates: list[Widths]) -> Iterator[tuple[Widths, float]]:
        if self._executor is None:
            yield from ((widths, _trial(self._parcel, widths)) for widths in candidates)
            return
        futures = {self._executor.submit(_trial, self._parcel, widths): widths for widths in candidates}
        try:
            yield from ((futures[future], future.result()) for future in as_completed(futures))
        finally:
            for future in futures:
                future.cancel()


def _changed(widths: Widths, index: int, width: int) -> Widths:
    return *widths[:index], width, *widths[index + 1 :]


def _floors(trials: _Trials, widest: Widths, at_least: float) -> Widths:
    """By bisection, the least width of each format while all the others are at their widest."""
    failing, passing = [0] * len(widest), list(widest)
    while middles := {i: (low + passing[i]) // 2 for i, low in enumerate(failing) if passing[i] - low > 1}:
        later = sum((passing[i] - failing[i] - 1).bit_length() - 1 for i in middles) + 2 * len(widest)
        measured = trials.run([_changed(widest, *middle) for middle in middles.items()], "each format alone", later)
        for (index, width), quality in zip(middles.items(), measured, strict=True):
            (passing if quality >= at_least else failing)[index] = width
    return tuple(passing)


def _widen(trials: _Trials, widths: Widths, widest: Widths, at_least: float) -> Widths:
    """Their noise adds up, so bits go back, each to the format where it helps most."""
    trials.run([widths], "all together", len(widths))
    while trials.known[widths] < at_least:
        wider = [_changed(widths, i, width + 1) for i, width in enumerate(widths) if width < widest[i]]
        trials.run(wider, f"adding a bit to {sum(widths)}", len(widths))
        widths = max(wider, key=trials.known.__getitem__)
    return widths


def _trim(trials: _Trials, widths: Widths, at_least: float) -> Widths:
    while True:
        narrower = [_changed(widths, i, width - 1) for i, width in enumerate(widths) if width > 1]
        if max(trials.run(narrower, f"taking a bit from {sum(widths)}"), default=-math.inf) < at_least or not narrower:
            return widths
        widths = max(narrower, key=trials.known.__getitem__)
