"""One attempt to vectorize a loop: its own copy of the nest, and all that has been learnt about it."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING

from lanewise.analysis.alias import Aliases
from lanewise.analysis.branch_weights import is_unlikely
from lanewise.analysis.intervals import result_interval
from lanewise.analysis.loops import Loop, Loops
from lanewise.analysis.polynomial import Atom, Polynomial
from lanewise.analysis.ranges import Ranges
from lanewise.analysis.regions import Irreducible, Item, Repeat, Step, Writer, region_tree, steps_of, walk
from lanewise.analysis.survey import is_integer
from lanewise.ir import ops
from lanewise.ir.dominators import Dominators
from lanewise.ir.flags import NSW
from lanewise.ir.instructions import Block, Function, Instr
from lanewise.ir.layout import layout_of
from lanewise.ir.values import Argument, ConstInt, GlobalVariable, Value
from lanewise.numeric.bits import limits
from lanewise.targets.target import Target
from lanewise.vectorizer.refusal import Refusal
from lanewise.vectorizer.shapes import Shapes
from lanewise.vectorizer.stretch import Scope, Stretch

if TYPE_CHECKING:
    from lanewise.analysis.probabilities import EdgeProbabilities

_LONGEST_CHAIN = 6  # of arithmetic that is looked through


class Facts:
    """The analyses of a function, which all attempts share."""

    def __init__(self, function: Function, dominators: Dominators, loops: Loops, target: Target) -> None:
        self.function = function
        self.dominators = dominators
        self.loops = loops
        self.target = target
        self.layout = layout_of(function)
        self._aliases = Aliases(function)

    @cached_property
    def ranges(self) -> Ranges:
        return Ranges(self.function, self.dominators, self.loops)

    @cached_property
    def _probabilities(self) -> EdgeProbabilities:
        from lanewise.analysis.probabilities import EdgeProbabilities  # only a loop with branches asks

        return EdgeProbabilities(self.function, self.loops)

    def chance(self, source: Block, target: Block) -> float:
        return float(self._probabilities.edge(source, target))

    def is_cold(self, loop: Loop) -> bool:
        """Whether it lies behind a branch that is hardly ever taken."""
        block = loop.header
        while parent := self.dominators.parent.get(block):
            inside = self.loops.innermost.get(parent)
            leaves_a_loop = inside is not None and block not in inside.blocks
            if len(block.predecessors) == 1 and not leaves_a_loop and is_unlikely(parent, block):
                return True
            block = parent
        return False

    def may_overlap(self, first: Step, second: Step) -> bool:
        """Whether two accesses may be to the same object."""
        return self._aliases.may_share_object(first.source.operands[-1], second.source.operands[-1])

    def size_of_object(self, pointer: Value) -> int | None:
        """How many bytes are known to be readable from a pointer."""
        if isinstance(pointer, GlobalVariable):
            return self.layout.size(pointer.content_type)
        if isinstance(pointer, Instr) and pointer.op is ops.ALLOCA and not pointer.operands:
            return self.layout.size(pointer.attr[0])
        promises = pointer.attributes if isinstance(pointer, Argument) else ()
        return next((int(text[16:-1]) for text in promises if text.startswith("dereferenceable(")), None)

    def region_tree(self, loop: Loop) -> Repeat:
        try:
            return region_tree(loop, self.loops, self.dominators, self.chance)
        except Irreducible:
            raise Refusal("it holds a cycle that can be entered in two places") from None


class Nest:
    shapes: Shapes

    def __init__(self, facts: Facts, loop: Loop) -> None:
        assert loop.preheader is not None
        self.facts = facts
        self.preheader = loop.preheader
        self.latch = loop.latches[0]
        self.tree = facts.region_tree(loop)
        self.stretch = Stretch()
        self.unsteady: set[Step] = set()  # the loads whose memory the loop may change
        self.wanted_if: dict[Step, Value] = {}  # a step's value matters only where this holds
        self.chances: dict[Value, float] = {}  # how often each of those conditions holds
        self.scopes: dict[Step, Scope] = {}  # of each load and store
        self.inductions: dict[Step, Polynomial] = {}  # the outermost loop's
        self.trip_counters: dict[Repeat, Atom] = {}  # the number of a nested loop's trip, from 0
        self.last_trips: dict[Atom, Polynomial] = {}  # the most that such a number can be, if that is known

    @property
    def steps(self) -> list[Step]:
        return steps_of(self.tree.body)

    @property
    def rereads_rows(self) -> bool:
        """Whether the next run of this loop may soon load what this one stored."""
        return self.tree.loop.parent is not None and bool(self.unsteady)

    def sequences(self) -> Iterator[list[Item]]:
        """The body of each loop."""
        yield self.tree.body
        yield from [item.body for item in walk(self.tree.body) if isinstance(item, Repeat)]

    def writer(self, served: Step) -> Writer:
        """Adds steps to the outermost loop. Scheduling will find their place."""
        return Writer(self.tree.body, served.source)

    def may_have_wrapped(self, value: Value, depth: int = _LONGEST_CHAIN) -> bool:
        """Whether an invariant may be poison: `p + 1` keeps its `nsw` when it is hoisted out of `if p < x[i]`."""
        if not isinstance(value, Instr | Step) or not value.op.pure or value.op is ops.FREEZE:
            return False
        if isinstance(value, Instr) and value.flags & NSW and is_integer(value):
            (low, high), _ = result_interval(value, [self.interval(operand) for operand in value.operands])
            if not {low, high}.isdisjoint(limits(value.type.bits, True)):
                return True
        return not depth or any(self.may_have_wrapped(each, depth - 1) for each in value.operands if is_integer(each))

    def interval(self, value: Value) -> tuple[int, int]:
        """The signed range of a value from outside, or of a step that is as the source has it."""
        if isinstance(value, ConstInt):
            return value.signed, value.signed
        if not isinstance(value, Step):
            return self.facts.ranges.of(value, self.preheader)
        if not value.is_copy:
            return limits(value.type.bits, True)
        return self.facts.ranges.of(value.source, value.source.block)
