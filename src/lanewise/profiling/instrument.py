"""Adds counting to a kernel as the front end left it, and reads the counts back as records."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache

from lanewise.analysis.ranges import Ranges
from lanewise.frontend.translation import Translation
from lanewise.ir.instructions import Block
from lanewise.ir.values import FALSE, TRUE
from lanewise.profiling.flow import Flow, Formula
from lanewise.profiling.quantizations import Gauge, QuantizationTrail, proved_bits
from lanewise.profiling.records import Branch, Loop, Record, Source, Statement
from lanewise.profiling.tallies import Tallies, Words
from lanewise.profiling.trail import Decision, LoopCopy


class Instruments:
    """It keeps no IR, and must outlive the code."""

    def __init__(self, source: Source, translation: Translation, trail: QuantizationTrail) -> None:
        self.source = source
        trail.finish(translation.module)
        self.tallies = tallies = Tallies()
        ranges = cache(Ranges)
        proofs = [proved_bits(each, ranges(each.block.function)) for each in trail.quantizations]
        flows = cache(lambda function: Flow(function, tallies))

        def runs(block: Block) -> Formula:
            return flows(block.function).block(block)

        def holds(decision: Decision) -> Formula:
            block, condition = decision.block, decision.condition
            if condition is TRUE or condition is FALSE:
                return runs(block) if condition is TRUE else ()
            return flows(block.function).edge(block, block.successors[0])

        runs(translation.function.entry)  # so that every call leaves a trace
        self._statements = [(place, runs(block)) for place, block in trail.statements]
        self._conditions = [(each[:3], runs(each.block), holds(each)) for each in trail.decisions]
        self._loops = []
        for loop in trail.loops:
            flow, trips = flows(loop.header.function), holds(loop.tests[-1])
            if loop.is_while:
                self._conditions.append(((loop.place, "while", 0), runs(loop.header), trips))
            has_outer_axis, has_inner_axis = _other_axes(loop, flow)
            starts = () if has_outer_axis else flow.edge(next(iter(loop.header.predecessors)), loop.header)
            self._loops.append((loop.place, starts, () if has_inner_axis else trips))
        watched = zip(trail.quantizations, proofs, strict=True)
        self._gauges = [(Gauge(each, proved, tallies), runs(each.block)) for each, proved in watched]
        tallies.finish()

    def records(self, words: Words) -> Iterator[Record]:
        """One for each copy of a place."""

        def count(formula: Formula) -> int:
            return sum(factor * words[word] for word, factor in formula)

        yield from (Statement(place, count(runs)) for place, runs in self._statements)
        for (place, kind, part), runs, holds in self._conditions:
            yield Branch(place, count(runs), count(holds), kind, part)
        yield from (Loop(place, count(starts), count(trips)) for place, starts, trips in self._loops)
        yield from (gauge.read(count(runs), words) for gauge, runs in self._gauges)


def _other_axes(copy: LoopCopy, flow: Flow) -> tuple[bool, bool]:
    """`np.ndindex` makes a nest of one source loop. Is there more of it outside this IR loop, and inside?"""
    loop, origin = flow.loops.innermost.get(copy.header), copy.header.origin
    if loop is None or loop.header is not copy.header:
        return False, False
    has_outer = loop.parent is not None and loop.parent.header.origin == origin
    return has_outer, any(child.header.origin == origin for child in loop.children)
