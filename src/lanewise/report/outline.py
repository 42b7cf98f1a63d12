"""A kernel as its source has it: its flow graph, how often each line runs, and its quantizations."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from functools import cache
from itertools import groupby
from typing import NamedTuple

from lanewise.analysis.frequencies import block_frequencies
from lanewise.analysis.probabilities import EdgeProbabilities
from lanewise.analysis.ranges import Ranges
from lanewise.frontend.source import Definition
from lanewise.frontend.translate import translate
from lanewise.ir import ops
from lanewise.ir.dominators import reverse_postorder
from lanewise.ir.instructions import Block, Function
from lanewise.ir.values import ConstInt
from lanewise.profiling.places import source_of
from lanewise.profiling.profile import Profile
from lanewise.profiling.quantizations import QuantizationTrail, proved_bits
from lanewise.profiling.records import Branch, Place, Record, Site, Statement
from lanewise.report.graphs import Node
from lanewise.report.tracing import Origin

_MOST_LINES_IN_A_NODE = 6

Flows = dict[Block, dict[Block, float]]  # how often each edge is taken, in one call


class Outline(NamedTuple):
    estimate: Profile  # of one call, with the sites' proofs but none of their values
    graph: list[Node]


def outline(origin: Origin, profile: Profile | None) -> Outline:
    function, options, kinds = origin
    trail = QuantizationTrail()
    definition = Definition(function, options.fastmath)
    translation = translate(definition, (), kinds, has_numpy=options.target == "cpu", observer=trail)
    trail.finish(translation.module)
    if profile:
        _weigh(trail, profile)
    elif options.guidance:
        options.guidance.weigh(translation.module, trail)

    probabilities, ranges = cache(EdgeProbabilities), cache(Ranges)
    frequencies = cache(lambda each: block_frequencies(each, probabilities(each)))
    records: list[Record] = [
        Statement(place, round(frequencies(block.function)[block])) for place, block in trail.statements
    ]
    for each in trail.quantizations:
        records.append(
            Site(each.place, 0, each.target, None, None, 0, None, proved_bits(each, ranges(each.block.function)))
        )

    kernel = translation.function
    runs, shares = frequencies(kernel), probabilities(kernel).by_target
    flows = {
        block: {target: runs[block] * float(share) for target, share in shares(block).items()}
        for block in kernel.blocks
    }
    graph = _graph(kernel, _places(trail), flows, runs, lambda block: bool(profile and not block.terminator.weights))
    return Outline(Profile(source_of(function), records), graph)


def _weigh(trail: QuantizationTrail, profile: Profile) -> None:
    """Unlike the weights that guide the compiler, these may be zero."""
    measured = {each.key: each for each in profile.conditions}
    for place, kind, part, block, condition in trail.decisions:
        found = measured.get(Branch(place, 0, 0, kind, part).key)
        if found and found.count and not isinstance(condition, ConstInt):
            block.terminator.weights = found.true_count, found.count - found.true_count


def _places(trail: QuantizationTrail) -> dict[Block, list[Place]]:
    """What each block stands for. A loop's line is shown at its test."""
    places: dict[Block, list[Place]] = defaultdict(list)
    loops = {loop.place for loop in trail.loops}
    for place, block in trail.statements:
        places[block] += [] if place in loops else [place]
    for decision in trail.decisions:
        places[decision.block].append(decision.place)
    return {block: own for block, own in places.items() if own}


def _graph(
    function: Function,
    places: dict[Block, list[Place]],
    flows: Flows,
    runs: dict[Block, float],
    is_unmeasured: Callable[[Block], bool],
) -> list[Node]:
    """Blocks that stand for nothing in the source, such as those of `np.sum`, are passed over; chains are joined."""
    shown = [block for block in reverse_postorder(function) if block in places]
    exits = {block: _next_shown(block, places, flows) for block in shown}
    entries = Counter(target for targets in exits.values() for target in targets)
    entries.update(shown[:1])
    chains: list[list[Block]] = []
    for block in shown:
        if chains and entries[block] == 1 and list(exits[chains[-1][-1]]) == [block]:
            chains[-1].append(block)
        else:
            chains.append([block])
    positions: dict[Block | None, int] = {chain[0]: position for position, chain in enumerate(chains)}
    positions[None] = len(chains)
    nodes = []
    for chain in chains:
        own = groupby((place for block in chain for place in places[block]), lambda place: place.line)
        lines = [(str(line), next(on_line).code) for line, on_line in own]
        if len(lines) > _MOST_LINES_IN_A_NODE:
            lines[_MOST_LINES_IN_A_NODE - 2 : -1] = [("", "...")]
        targets = exits[chain[-1]]
        total = sum(targets.values())
        is_known = total and not (is_unmeasured(chain[-1]) and len(chain[-1].successors) > 1)
        edges = {positions[target]: flow / total if is_known else None for target, flow in targets.items()}
        nodes.append(Node(lines, runs[chain[0]], edges))
    return [*nodes, Node([("", "end")], 1.0, {})]


def _next_shown(start: Block, places: dict[Block, list[Place]], flows: Flows) -> dict[Block | None, float]:
    """The shown blocks that follow, or None for the function's end, in proportion to how often each does."""
    totals: dict[Block | None, float] = defaultdict(float)
    for first, flow in flows[start].items():
        for target, share in ({first: 1.0} if first in places else _ways_out(first, places, flows)).items():
            totals[target] += flow * share
    return totals if flows[start] else {None: 1.0}


def _ways_out(first: Block, places: dict[Block, list[Place]], flows: Flows) -> Mapping[Block | None, float]:
    """From the blocks that aren't shown, each with its share."""
    reached: dict[Block | None, float] = defaultdict(float)
    hidden = [first]
    for block in hidden:  # the list grows
        if block.terminator.op is ops.RET:
            reached[None] += sum(flows[source][block] for source in block.predecessors if source in hidden)
        for target, flow in flows[block].items():
            if target in places:
                reached[target] += flow
            elif target not in hidden:
                hidden.append(target)
    total = sum(reached.values())
    return {target: flow / total if total else 1 / len(reached) for target, flow in reached.items()}
