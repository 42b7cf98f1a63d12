"""Recipes for loads and stores. A lane that is off never touches memory, unless the load is known to be safe."""

from __future__ import annotations

from lanewise.analysis.polynomial import Polynomial
from lanewise.ir import ops
from lanewise.ir.types import I32, I64, VOID, Type
from lanewise.ir.values import TRUE, Value, zero
from lanewise.targets import costs
from lanewise.vectorizer.accesses import Access, inputs_of
from lanewise.vectorizer.lanes import Lanes, Parts, Width
from lanewise.vectorizer.recipes.arithmetic import strided
from lanewise.vectorizer.recipes.base import StepRecipe


class MemoryRecipe(StepRecipe):
    def __init__(self, access: Access, is_divergent: bool) -> None:
        super().__init__(access.step, inputs_of(access))
        self.access = access
        self.guard = access.step.guard
        self.is_divergent = is_divergent  # whether it is in a loop that only some lanes run

    @property
    def place(self) -> Polynomial:
        assert self.access.place is not None
        return self.access.place

    @property
    def note(self) -> str:
        return f"{self.access.array} under a mask" if self.is_masked() else ""

    def is_masked(self, width: Width | None = None) -> bool:
        partly_off = self.guard is not TRUE or (self.is_divergent and not self.access.is_safe)
        return partly_off or (width is not None and width.is_masked)

    def masks(self, lanes: Lanes) -> Parts | None:
        """Also takes the branch on any tests that this access must wait for."""
        if self.access.is_safe:
            return lanes.tail
        lanes.bail_if_failed()
        return lanes.active(self.guard)

    def one_lane(self, lanes: Lanes, address: Value, value: Value | None, is_on: Value = TRUE) -> Value:
        """A scalar load, or a store of `value`."""
        if is_on is not TRUE:
            with lanes.only_if(is_on) as results:
                done = self.one_lane(lanes, address, value)
                results += [] if value else [done]
            return results[0] if results else done
        builder, alignment = lanes.builder, self.step.attr
        builder.loc = self.step.source.loc
        return builder.store(value, address, alignment) if value else builder.load(self.step.type, address, alignment)

    def by_lane(self, lanes: Lanes, masks: Parts | None) -> None:
        """A scalar access for each lane, in order."""
        done = []
        for trip in range(lanes.width.trips):
            value = lanes.lane(self.step.operands[0], trip) if self.access.is_store else None
            is_on = lanes.extract(masks[trip // lanes.count], trip % lanes.count) if masks else TRUE
            done.append(self.one_lane(lanes, self.address_on(lanes, trip), value, is_on))
        if not self.access.is_store:
            lanes.define_by_lane(self.step, done)

    def address_on(self, lanes: Lanes, trip: int) -> Value:
        return lanes.lane(self.access.address, trip) if self.access.place is None else lanes.address(self.place, trip)

    def by_lane_cost(self, width: Width) -> float:
        each = costs.STORE if self.access.is_store else costs.LOAD
        moves = (1 + (self.access.place is None) + self.is_masked(width)) * costs.LANE_MOVE * (width.lanes > 1)
        return width.trips * (each + moves + 2 * costs.BRANCH * self.is_masked(width))


class UniformLoad(MemoryRecipe):
    def cost(self, width: Width) -> float:
        return costs.LOAD

    def emit(self, lanes: Lanes) -> None:
        if not self.access.is_safe:
            lanes.bail_if_failed()
        is_wanted = TRUE if self.guard is TRUE else lanes.any(lanes.active(self.guard) or ())
        lanes.scalars[self.step] = self.one_lane(lanes, self.address_on(lanes, 0), None, is_wanted)


class UniformStore(MemoryRecipe):
    """All lanes store to one place, so only the last that is on counts."""

    def cost(self, width: Width) -> float:
        return costs.STORE + costs.LANE_MOVE + width.parts * 4.0 * self.is_masked(width)

    def emit(self, lanes: Lanes) -> None:
        masks, value, address = self.masks(lanes), self.step.operands[0], self.address_on(lanes, 0)
        if masks is None or value not in lanes.wide:
            self.one_lane(lanes, address, lanes.lane(value, lanes.width.trips - 1), lanes.any(masks) if masks else TRUE)
            return
        for mask, values in zip(masks, lanes.wide[value], strict=True):
            with lanes.only_if(lanes.any([mask])):
                self.one_lane(lanes, address, last_active(lanes, values, mask))


def last_active(lanes: Lanes, values: Value, mask: Value) -> Value:
    """The value in the last lane that is on, given that one is."""
    if lanes.count == 1:
        return values
    numbers = lanes.select(mask, lanes.ramp(I32, 0), zero(lanes.type(I32)))
    lane = lanes.builder.emit(ops.REDUCE_UMAX, I32, (numbers,))
    return lanes.builder.emit(ops.EXTRACTELEMENT, values.type.scalar, (values, lane))


class Contiguous(MemoryRecipe):
    """Lanes are neighbours in memory, upwards or downwards."""

    @property
    def is_reversed(self) -> bool:
        return self.access.stride.constant == -self.access.size

    def cost(self, width: Width) -> float:
        target, is_store = width.target, self.access.is_store
        if width.lanes == 1 or (self.is_masked(width) and not target.can_mask(self.access.type)):
            return self.by_lane_cost(width)
        each = costs.STORE if is_store else costs.LOAD
        if self.is_masked(width):
            each = target.unit.masked_store if is_store else 2 * costs.LOAD
        registers = width.parts * target.registers_for(self.access.type, width.lanes)
        return registers * (each + costs.SHUFFLE * self.is_reversed)

    def emit(self, lanes: Lanes) -> None:
        masks = self.masks(lanes)
        if lanes.count == 1:
            self.by_lane(lanes, masks)
            return
        step, loaded = self.step, []
        lanes.builder.loc = step.source.loc
        for part in lanes.parts:
            address = lanes.address(self.place, (part + self.is_reversed) * lanes.count - self.is_reversed)
            mask = self._turned(lanes, masks[part]) if masks else None
            if self.access.is_store:
                store(lanes, self._turned(lanes, lanes.vectors(step.operands[0])[part]), address, mask, step.attr)
            else:
                loaded.append(self._turned(lanes, load(lanes, lanes.type(step.type), address, mask, step.attr)))
        lanes.wide[step] = loaded

    def _turned(self, lanes: Lanes, value: Value) -> Value:
        return lanes.builder.shuffle(value, None, range(lanes.count)[::-1]) if self.is_reversed else value


def load(lanes: Lanes, type: Type, address: Value, mask: Value | None, alignment: int) -> Value:
    if mask is None:
        return lanes.builder.load(type, address, alignment)
    return lanes.builder.emit(ops.MASKED_LOAD, type, (address, mask, zero(type)), alignment)


def store(lanes: Lanes, value: Value, address: Value, mask: Value | None, alignment: int) -> None:
    if mask is None:
        lanes.builder.store(value, address, alignment)
    else:
        lanes.builder.emit(ops.MASKED_STORE, VOID, (value, address, mask), alignment)


class Scattered(MemoryRecipe):
    """Each lane has an address of its own: at a stride, or anywhere."""

    @property
    def note(self) -> str:
        return f"{self.access.array} {'scattered' if self.access.is_store else 'gathered'}"

    def cost(self, width: Width) -> float:
        if self.access.is_store or width.lanes == 1 or not self.is_masked(width):
            return self.by_lane_cost(width)
        blends = width.parts * width.target.registers_for(I64, width.lanes) * costs.VECTOR
        return blends + width.trips * (costs.LOAD + 2 * costs.LANE_MOVE)  # the back end needs no branch for a load

    def emit(self, lanes: Lanes) -> None:
        step, masks = self.step, self.masks(lanes)
        if lanes.count == 1 or masks is None:  # a gather instruction is no faster, and on many cores slower
            self.by_lane(lanes, masks)
            return
        if self.access.place is not None:
            addresses = strided(lanes, lanes.address(self.place), self.access.stride)
        else:
            addresses = lanes.vectors(self.access.address)
        rows = list(zip(addresses, masks, strict=True))
        builder, type = lanes.builder, lanes.type(self.access.type)
        builder.loc = step.source.loc
        if self.access.is_store:
            for value, row in zip(lanes.vectors(step.operands[0]), rows, strict=True):
                builder.emit(ops.SCATTER, VOID, (value, *row), step.attr)
        else:
            lanes.wide[step] = [builder.emit(ops.GATHER, type, (*row, zero(type)), step.attr) for row in rows]


class Packed(MemoryRecipe):
    """The lanes that are on are neighbours in memory, from a cursor: compaction if it stores, or else expansion."""

    @property
    def note(self) -> str:
        return f"{self.access.array} {'compacted' if self.access.is_store else 'expanded'}"

    def cost(self, width: Width) -> float:
        if width.lanes == 1 or not width.target.can_pack(self.access.type):
            return width.trips * (costs.STORE + costs.LANE_MOVE)
        each = 3 * costs.SHUFFLE + width.target.unit.masked_store
        return each * width.parts * width.target.registers_for(self.access.type, width.lanes)

    def emit(self, lanes: Lanes) -> None:
        step, cursor, loaded = self.step, self.access.cursor, []
        assert cursor is not None and cursor.value is not None
        masks, type = self.masks(lanes) or lanes.vectors(TRUE), lanes.type(self.access.type)
        for part, mask in enumerate(masks):
            address = lanes.address(self.place, 0, {cursor: lanes.cursors[cursor.value][part]})
            value = lanes.vectors(step.operands[0])[part] if self.access.is_store else None
            if lanes.count == 1:
                loaded.append(self.one_lane(lanes, address, value, mask))
            elif value:
                lanes.builder.emit(ops.COMPRESS_STORE, VOID, (value, address, mask), step.attr)
            else:
                loaded.append(lanes.builder.emit(ops.EXPAND_LOAD, type, (address, mask, zero(type)), step.attr))
        lanes.wide[step] = loaded
