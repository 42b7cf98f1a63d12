"""The recipe for strided accesses to the fields of records, such as RGB or I/Q: whole vectors, and shuffles."""

from __future__ import annotations

from collections.abc import Sequence

from lanewise.ir.builder import i64
from lanewise.ir.types import I1, vector
from lanewise.ir.values import TRUE, Value, zero
from lanewise.targets import costs
from lanewise.vectorizer.lanes import Lanes, Parts, Width
from lanewise.vectorizer.recipes.base import IMPOSSIBLE, Recipe
from lanewise.vectorizer.recipes.memory import MemoryRecipe, load, store


class Interleaved(Recipe):
    """Loads may read the fields between theirs. Stores leave those alone, and so need a mask unless they have all."""

    def __init__(self, fields: dict[int, list[MemoryRecipe]], factor: int) -> None:
        self.members = [member for members in fields.values() for member in members]
        inputs = [value for member in self.members for value in member.inputs]
        super().__init__(inputs, [member.step for member in self.members])
        self.fields = fields
        self.factor = factor
        self.leader = fields[0][0]
        self.access = self.leader.access
        has_gaps = self.access.is_store and len(fields) < factor
        self.is_masked = has_gaps or any(member.is_masked() for member in self.members)

    @property
    def note(self) -> str:
        return f"{self.access.array} interleaved by {self.factor}"

    def cost(self, width: Width) -> float:
        access, target, is_masked = self.access, width.target, self.is_masked or width.is_masked
        if width.lanes == 1:
            return sum(member.by_lane_cost(width) for member in self.members)
        if is_masked and not target.can_mask(access.type):
            return IMPOSSIBLE
        memory = costs.STORE if access.is_store else costs.LOAD
        if is_masked:
            memory = 2 * costs.SHUFFLE + (target.unit.masked_store if access.is_store else memory)
        has_byte_shuffles = target.architecture != "x86" or "ssse3" in target.features
        shuffles = len(self.fields) * (1 if has_byte_shuffles or access.size > 2 else 3)
        registers = width.parts * self.factor * target.registers_for(access.type, width.lanes)
        return registers * (memory + shuffles * costs.SHUFFLE)

    def emit(self, lanes: Lanes) -> None:
        masks = {field: members[0].masks(lanes) for field, members in self.fields.items()}
        if lanes.count == 1:
            for field, members in self.fields.items():
                for member in members:
                    member.by_lane(lanes, masks[field])
            return
        lanes.builder.loc = self.leader.step.source.loc
        for part in lanes.parts:
            address = lanes.address(self.leader.place, part * lanes.count)
            mask = None
            if self.is_masked or lanes.tail:
                on = {field: each or lanes.vectors(TRUE) for field, each in masks.items()}
                mask = self._records(lanes, on, part, zero(lanes.type(I1)))
            if self.access.is_store:
                values = {field: lanes.vectors(each[0].step.operands[0]) for field, each in self.fields.items()}
                records = self._records(lanes, values, part, zero(lanes.type(self.access.type)))
                store(lanes, records, address, mask, self.access.step.attr)
            else:
                self._load(lanes, part, address, mask)

    def _records(self, lanes: Lanes, fields: dict[int, Parts], part: int, missing: Value) -> Value:
        vectors = [fields[field][part] if field in fields else missing for field in range(self.factor)]
        order = [field * lanes.count + lane for lane in range(lanes.count) for field in range(self.factor)]
        return lanes.builder.shuffle(concatenated(lanes, vectors), None, order)

    def _load(self, lanes: Lanes, part: int, address: Value, mask: Value | None) -> None:
        access, total = self.access, self.factor * lanes.count
        starts = list(range(0, total, lanes.count))
        unused = self.factor - 1 - max(self.fields)
        if unused and not mask:
            # The last record's unused fields may lie past the array's end, so the last vectors overlap instead.
            starts = [min(start, total - unused - lanes.count) for start in starts]
            addresses = [lanes.offset(address, i64(start * access.size)) for start in starts]
            pieces = [load(lanes, lanes.type(access.type), each, None, access.step.attr) for each in addresses]
            records = concatenated(lanes, pieces)
        else:
            records = load(lanes, vector(access.type, total), address, mask, access.step.attr)
        for field, members in self.fields.items():
            pieces_of = ((at, at // lanes.count) for at in range(field, total, self.factor))
            order = [at + piece * lanes.count - starts[piece] for at, piece in pieces_of]
            values = lanes.builder.shuffle(records, None, order)
            for member in members:
                lanes.wide[member.step] = [*lanes.wide.get(member.step, ())[:part], values]


def concatenated(lanes: Lanes, vectors: Sequence[Value]) -> Value:
    """A shuffle takes two vectors of one length, so the shorter is padded."""
    if len(vectors) == 1:
        return vectors[0]
    half = (len(vectors) + 1) // 2
    first, second = concatenated(lanes, vectors[:half]), concatenated(lanes, vectors[half:])
    length, extra = first.type.lanes, second.type.lanes
    if extra < length:
        second = lanes.builder.shuffle(second, None, [*range(extra), *[-1] * (length - extra)])
    return lanes.builder.shuffle(first, second, range(length + extra))
