"""How often each block runs per call, with the same results as LLVM 22.

One entry into a cycle is a fixed mass, which flows along the edges. What doesn't flow back to a header has left, and
the cycle repeats as often as it takes for the whole mass to leave. The cycle then becomes one node of the region
around it, so working from the inside out meets only acyclic graphs.
"""

from __future__ import annotations

from lanewise.analysis.components import strong_components
from lanewise.analysis.loops import Loop
from lanewise.analysis.probabilities import EdgeProbabilities
from lanewise.ir.dominators import reverse_postorder
from lanewise.ir.instructions import Block, Function
from lanewise.numeric.probability import Probability

_WHOLE_MASS = 2**64 - 1
_ENDLESS_REPEATS = 4096.0
_HIGHEST_FREQUENCY = 1e280  # leaves room for one more loop without reaching infinity


class _Node:
    """A block, or a cycle that has been collapsed."""

    __slots__ = ("block", "masses", "outflow", "parent", "position", "repeats")

    def __init__(self, block: Block, position: int, outflow: dict[Block, int]) -> None:
        self.block = block  # the first, if there are several
        self.position = position
        self.outflow = outflow  # in proportion to how often control leaves for each block
        self.parent: _Node | None = None
        self.masses: dict[_Node, int] = {}  # what passes through each member in one trip
        self.repeats = 1.0


def block_frequencies(function: Function, probabilities: EdgeProbabilities) -> dict[Block, float]:
    """The frequency of every block, that of the entry being 1."""
    frequencies = dict.fromkeys(function.blocks, 0.0)
    pending = [(_Flow(function, probabilities).root, 1.0)]
    while pending:
        node, frequency = pending.pop()
        if not node.masses:
            frequencies[node.block] = frequency
        trips = min(frequency * node.repeats, _HIGHEST_FREQUENCY)
        pending += [(member, trips * (max(mass, 1) / _WHOLE_MASS)) for member, mass in node.masses.items()]
    return frequencies


def header_weight(block: Block) -> int | None:
    """How often a profile saw this header of an irreducible loop run."""
    return profile_count(block.terminator.metadata, "irr_loop", "loop_header_weight")


def profile_count(metadata: dict[str, str] | None, kind: str, label: str) -> int | None:
    """The number in an attachment such as `!prof !{!"function_entry_count", i64 1000}`."""
    _, found, rest = (metadata or {}).get(kind, "").partition(f'!"{label}",')
    return int(rest.rstrip("}").partition(",")[0].split()[-1]) if found else None


class _Flow:
    """Collapses a function's cycles, and last of all the function itself into `root`."""

    __slots__ = ("_leaves", "root")

    def __init__(self, function: Function, probabilities: EdgeProbabilities) -> None:
        loops = probabilities.loops
        self._leaves: dict[Block, _Node] = {}
        members: dict[Loop | None, list[_Node]] = {loop: [] for loop in (None, *loops.all)}
        # Which blocks of an irreducible loop count as its headers depends on the order, so this is LLVM's.
        for position, block in enumerate(reverse_postorder(function, visit=iter)):
            outflow = dict.fromkeys(block.successors, 0)
            for target, probability in zip(block.successors, probabilities.of(block), strict=True):
                outflow[target] += max(probability.raw, 1)
            self._leaves[block] = _Node(block, position, outflow)
            members[loops.innermost.get(block)].append(self._leaves[block])
        for loop in reversed(loops.all):
            members[loop.parent].append(self._collapse_region(members[loop]))
        self.root = self._collapse_region(members[None])

    def _node_of(self, block: Block) -> _Node:
        node = self._leaves[block]
        while node.parent:
            node = node.parent
        return node

    def _collapse_region(self, nodes: list[_Node]) -> _Node:
        """Collapses a region with one entry, and first the irreducible loops in it."""
        header, *body = sorted(nodes, key=_position)
        predecessors: dict[_Node, list[_Node]] = {node: [] for node in body}
        for node in nodes:
            for target in map(self._node_of, node.outflow):
                if target in predecessors:
                    predecessors[target].append(node)
        acyclic = [
            component[0] if len(component) == 1 else self._collapse_irreducible(component, predecessors)
            for component in strong_components(body, predecessors.__getitem__)
        ]
        return self._collapse({header: _WHOLE_MASS}, acyclic)[0]

    def _collapse_irreducible(self, nodes: list[_Node], predecessors: dict[_Node, list[_Node]]) -> _Node:
        """Every entry is a header, and so is every node that closes a smaller cycle."""
        inside = set(nodes)
        entries = {node for node in nodes if not inside.issuperset(predecessors[node])}
        profiled = {
            node: header_weight(node.block)
            for node in nodes
            if node in entries
            or any(source.position > node.position and source not in entries for source in predecessors[node])
        }
        known = [weight for weight in profiled.values() if weight is not None]
        least = min(known, default=1)
        weights = {node: least if weight is None else weight for node, weight in profiled.items()}
        cycle, returned = self._collapse(_split(_WHOLE_MASS, weights), [node for node in nodes if node not in weights])
        if not known:  # then a header is as hot as the edges back to it
            shares = _split(_WHOLE_MASS, returned)
            cycle.masses.update({header: shares[header] for header, mass in returned.items() if mass})
        return cycle

    def _collapse(self, headers: dict[_Node, int], body: list[_Node]) -> tuple[_Node, dict[_Node, int]]:
        """Sends each header's mass through the body. Gives the new node, and what came back to each header."""
        first = next(iter(headers))
        cycle = _Node(first.block, first.position, {})
        cycle.masses = headers | dict.fromkeys(body, 0)
        returned = dict.fromkeys(headers, 0)
        for node in cycle.masses:
            for target, mass in _split(cycle.masses[node], self._outflow_by_node(node)).items():
                if target in returned:
                    returned[target] += mass
                elif target in cycle.masses:
                    cycle.masses[target] += mass
                else:
                    cycle.outflow[target.block] = cycle.outflow.get(target.block, 0) + max(mass, 1)
        leaving = _WHOLE_MASS - sum(returned.values())
        cycle.repeats = _WHOLE_MASS / leaving if leaving else _ENDLESS_REPEATS
        for node in cycle.masses:
            node.parent = cycle
        return cycle, returned

    def _outflow_by_node(self, node: _Node) -> dict[_Node, int]:
        outflow: dict[_Node, int] = {}
        for block, weight in node.outflow.items():
            target = self._node_of(block)
            outflow[target] = outflow.get(target, 0) + weight
        return outflow


def _position(node: _Node) -> int:
    return node.position


def _split(mass: int, weights: dict[_Node, int]) -> dict[_Node, int]:
    """Divides `mass` in proportion. Each share is taken from what is left, so that rounding loses nothing."""
    excess_bits = sum(weights.values()).bit_length() - 32
    if excess_bits > 0:  # as in LLVM, a weight that is too small for 31 bits still gets a share
        weights = {node: weight and max(((weight >> excess_bits) + 1) // 2, 1) for node, weight in weights.items()}
    total = sum(weights.values())
    shares = {}
    for node in sorted(weights, key=_position):
        weight = weights[node]
        shares[node] = weight and Probability(weight, total).scale(mass)
        mass -= shares[node]
        total -= weight
    return shares
