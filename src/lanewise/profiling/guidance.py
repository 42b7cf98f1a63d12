"""Compiles with a profile: its counts become the weights of the branches, which the passes and LLVM then read."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Iterable
from types import FunctionType
from typing import NamedTuple

from lanewise.ir.flags import CONTRACT, REASSOC
from lanewise.ir.instructions import Module
from lanewise.ir.values import ConstInt
from lanewise.profiling.places import source_of
from lanewise.profiling.profile import Profile
from lanewise.profiling.records import Source
from lanewise.profiling.trail import Trail

_WEIGHT_BITS = 30

# A condition's node, kind and part, and then how often it was true and false.
Counts = tuple[int, str, int, int, int]


class Guidance(NamedTuple):
    """What the compiler takes from a profile. It is plain data, fit for a pickle and for a cache key."""

    functions: tuple[tuple[str, str, tuple[Counts, ...]], ...]  # each with its name and digest

    @classmethod
    def of(cls, profile: object, function: FunctionType) -> Guidance:
        if isinstance(profile, str | os.PathLike):
            profile = Profile.load(profile)
        if not isinstance(profile, Profile):
            raise TypeError(f"`profile` takes a lw.Profile or the path of a saved one, not a {type(profile).__name__}")
        source = source_of(function)
        if source.digest != profile.source.digest:
            raise ValueError(_refusal(profile.source.name, source.name))
        counts: dict[Source, list[Counts]] = defaultdict(list, {each: [] for each in profile.sources})
        for each in profile.conditions:
            outcomes = each.true_count, each.count - each.true_count
            counts[each.place.source].append((each.place.node, each.kind, each.part, *outcomes))
        counts[source] = counts.pop(profile.source)  # a kernel may have been renamed
        return cls(tuple((each.name, each.digest, tuple(rows)) for each, rows in counts.items()))

    def new_trail(self) -> Trail:
        return Trail()

    def weigh(self, module: Module, trail: Trail) -> str:
        """Gives the branches their weights, or says why not."""
        trail.finish(module)
        self._refuse_changed_helpers(trail.sources)
        instructions = (instr for function in module.functions.values() for instr in function.instructions())
        if any(instr.flags & (REASSOC | CONTRACT) for instr in instructions):
            return "the profile is not used, since with fastmath=True other code could round differently"
        counts = {(name, digest, *row[:3]): row[3:] for name, digest, rows in self.functions for row in rows}
        for place, kind, part, block, condition in trail.decisions:
            true, false = counts.get((place.source.name, place.source.digest, place.node, kind, part), (0, 0))
            if true + false and not isinstance(condition, ConstInt):
                excess = max((true + false).bit_length() - _WEIGHT_BITS, 0)
                # What was never seen may still happen.
                block.terminator.weights = max(true >> excess, 1), max(false >> excess, 1)
        return "guided by a profile"

    def _refuse_changed_helpers(self, sources: Iterable[Source]) -> None:
        now, then = {(each.name, each.digest) for each in sources}, {each[:2] for each in self.functions}
        changed = {name for name, _ in now - then} & {name for name, _ in then - now} - {"<lambda>"}
        if changed:
            raise ValueError(_refusal(min(changed), min(changed)))


def _refusal(profiled: str, compiled: str) -> str:
    if profiled == compiled:
        return f"the profile is of other source: {compiled} has changed since it was profiled; profile it again"
    return f"the profile is of other source: it was made from {profiled}, not from {compiled}"
