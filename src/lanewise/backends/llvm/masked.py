"""Lowers masked and packed accesses where LLVM would branch on every lane, or pick a slow instruction."""

from __future__ import annotations

from lanewise.ir import ops
from lanewise.ir.builder import Builder, i64
from lanewise.ir.instructions import Function, Instr, Module
from lanewise.ir.types import I1, I8, I32, I64, VOID, PointerType, Type, array, integer, vector
from lanewise.ir.values import Constant, GlobalVariable, Value, const_aggregate, const_int, poison, zero
from lanewise.targets.target import Target
from lanewise.transforms.edges import hand_over

_STORES = (ops.MASKED_STORE, ops.COMPRESS_STORE)
_ACCESSES = (*_STORES, ops.MASKED_LOAD, ops.EXPAND_LOAD, ops.GATHER)
_MOST_UNROLLED = 8  # up to so many lanes are taken without branches; for more, a loop visits those that are on
_SLOW = 2.0  # cycles for a masked store, above which it pays to look for a full or empty mask first
_ORDERS = "lanewise.packing_orders"
_SPARE = "lanewise.spare"


def lower_masked_accesses(module: Module, function: Function, target: Target) -> None:
    for access in [instr for block in function.blocks for instr in block.body if instr.op in _ACCESSES]:
        if access.op is ops.GATHER:
            _unmask(module, access, target)
        elif not isinstance(_type_of(access).scalar, PointerType):
            _Lowering(module, access, target).lower()


def _unmask(module: Module, gather: Instr, target: Target) -> None:
    """Without an instruction for it, the lanes that are off read a spare word."""
    addresses, mask, otherwise = gather.operands
    if gather.type.scalar.bits > 64 or (target.unit.has_mask_registers and gather.type.scalar.bits >= 32):
        return
    spare = module.variables.setdefault(_SPARE, GlobalVariable(_SPARE, I64, zero(I64), True, 8))
    builder, lanes = Builder.ahead_of(gather), gather.type.lanes
    addresses = builder.select(builder.apply(ops.FREEZE, mask), addresses, builder.splat(spare, lanes))
    loaded: Value = poison(gather.type)
    for lane in range(lanes):
        value = builder.load(gather.type.scalar, builder.extract(addresses, lane), gather.attr)
        loaded = builder.insert(loaded, value, lane)
    gather.replace_with(loaded if otherwise is zero(gather.type) else builder.select(mask, loaded, otherwise))


def _type_of(access: Instr) -> Type:
    return access.operands[0].type if access.op in _STORES else access.type


class _Lowering:
    def __init__(self, module: Module, access: Instr, target: Target) -> None:
        self.module = module
        self.access = access
        self.target = target
        self.type = _type_of(access)
        self.is_store = access.op in _STORES
        self.address, self.mask = access.operands[self.is_store :][:2]
        self.builder = Builder.ahead_of(access)

    def lower(self) -> None:
        op, target, scalar = self.access.op, self.target, self.type.scalar
        if self._is_packed:
            is_fast = target.can_pack(scalar) and (self.is_store or target.unit.has_mask_registers)
        else:
            is_fast = target.can_mask(scalar) and not (self.is_store and target.unit.masked_store > _SLOW)
        if not is_fast:
            self._unless_all_or_none()
        elif op is ops.COMPRESS_STORE:
            self._compress()

    def _bits(self, mask: Value) -> Value:
        bits = self.builder.cast(ops.BITCAST, self.builder.apply(ops.FREEZE, mask), integer(mask.type.lanes))
        return self.builder.resize(bits, integer(max(64, mask.type.lanes)), False)

    # Compaction

    def _compress(self) -> None:
        """Packs each register's lanes to its front, and stores just as many as are on."""
        builder, address, scalar = self.builder, self.address, self.type.scalar
        lanes = min(self.type.lanes, self.target.vector_bits // scalar.bits)
        for start in range(0, self.type.lanes, lanes):
            value, mask = (
                builder.shuffle(each, None, range(start, start + lanes)) for each in self.access.operands[::2]
            )
            count = builder.apply(ops.CTPOP, self._bits(mask))
            number = integer(scalar.bits)
            places = const_aggregate(vector(number, lanes), tuple(const_int(number, lane) for lane in range(lanes)))
            front = builder.icmp("slt", places, builder.splat(builder.resize(count, number, False), lanes))
            builder.emit(ops.MASKED_STORE, VOID, (self._packed(value, mask), address, front), 1)
            address = builder.gep(scalar, address, count)
        self.access.erase()

    def _packed(self, value: Value, mask: Value) -> Value:
        builder, type = self.builder, value.type
        if self.target.unit.has_mask_registers:  # in a register: compressing to memory is microcoded on some cores
            whole = vector(integer(type.bits), max(type.lanes, 128 // type.bits))  # LLVM aborts on less
            padding = [min(lane, type.lanes) for lane in range(whole.lanes)]
            value = builder.cast(ops.BITCAST, builder.shuffle(value, None, padding), whole)
            mask = builder.shuffle(mask, zero(mask.type), padding)
            name = f"llvm.experimental.vector.compress.v{whole.lanes}i{type.bits}"
            compress = self.module.declare(name, whole, (whole, mask.type, whole), pure=True)
            packed = builder.shuffle(builder.call(whole, compress, value, mask, poison(whole)), None, range(type.lanes))
            return builder.cast(ops.BITCAST, packed, type)
        # AVX2 permutes eight 32-bit words, in an order that a table gives for each mask.
        each, eight = type.bits // 32, vector(I32, 8)
        used = type.lanes * each
        words = builder.cast(ops.BITCAST, value, vector(I32, used))
        words = builder.shuffle(words, None, [word if word < used else -1 for word in range(8)])
        wanted = builder.shuffle(mask, zero(mask.type), [min(word // each, type.lanes) for word in range(8)])
        order = builder.load(vector(I8, 8), builder.gep(I64, self._orders(), self._bits(wanted)), 1)
        permute = self.module.declare("llvm.x86.avx2.permd", eight, (eight, eight), pure=True)
        packed = builder.call(eight, permute, words, builder.cast(ops.ZEXT, order, eight))
        return builder.cast(ops.BITCAST, builder.shuffle(packed, None, range(used)), type)

    def _orders(self) -> Constant:
        if _ORDERS not in self.module.variables:
            rows = (bytes(word for word in range(8) if mask >> word & 1) for mask in range(256))
            table = tuple(const_int(I64, int.from_bytes(row, "little")) for row in rows)
            type = array(I64, len(table))
            self.module.variables[_ORDERS] = GlobalVariable(_ORDERS, type, const_aggregate(type, table), True, 8)
        return self.module.variables[_ORDERS]

    # Any target

    def _unless_all_or_none(self) -> None:
        """A full mask needs a plain access and an empty one nothing."""
        access, builder = self.access, self.builder
        bits, first = self._bits(self.mask), access.block
        whole, partial, mixed, after = (builder.new_block(name) for name in ("all", "not_all", "some", "masked"))
        body = first.body
        hand_over(body[body.index(access) + 1 :], first, after)
        builder.move_to(first)
        builder.branch(builder.icmp("eq", bits, const_int(bits.type, (1 << self.type.lanes) - 1)), whole, partial)
        builder.move_to(partial)
        builder.branch(builder.icmp("eq", bits, zero(bits.type)), after, mixed)
        builder.move_to(whole)
        plain = (
            builder.store(access.operands[0], self.address, 1)
            if self.is_store
            else builder.load(self.type, self.address, 1)
        )
        builder.jump(after)
        builder.move_to(mixed)
        if access.op is ops.MASKED_STORE and self.target.can_mask(self.type.scalar):
            some: Value = builder.emit(access.op, VOID, access.operands, 1)
        else:
            some = self._through_the_stack(bits)
        builder.jump(after)
        if not self.is_store:
            access.replace_uses(
                Builder(after).phi(self.type, (plain, whole), (access.operands[2], partial), (some, builder.block))
            )
        access.erase()

    def _through_the_stack(self, bits: Value) -> Value:
        """Copies the lanes that are on between memory and a slot that holds the vector."""
        builder, access, entry = self.builder, self.access, self.builder.block.function.entry
        slot = Builder(entry, entry.instructions[0]).alloca(self.type, 16)
        builder.store(access.operands[0 if self.is_store else 2], slot, 16)
        if self.type.lanes <= _MOST_UNROLLED:
            self._copy_each_lane(bits, slot)
        else:
            self._copy_lanes_that_are_on(bits, slot)
        return slot if self.is_store else builder.load(self.type, slot, 16)

    def _copy(self, memory: Value, held: Value) -> None:
        source, destination = (held, memory) if self.is_store else (memory, held)
        self.builder.store(self.builder.load(integer(self.type.bits), source, 1), destination, 1)

    @property
    def _is_packed(self) -> bool:
        return self.access.op in (ops.COMPRESS_STORE, ops.EXPAND_LOAD)

    def _copy_each_lane(self, bits: Value, slot: Value) -> None:
        """A lane that is off is copied onto itself."""
        builder, scalar = self.builder, self.type.scalar
        place: Value = i64(0)
        for lane in range(self.type.lanes):
            bit = builder.apply(ops.AND, builder.apply(ops.LSHR, bits, i64(lane)), i64(1))
            held, memory = builder.gep(scalar, slot, i64(lane)), builder.gep(scalar, self.address, place)
            self._copy(builder.select(builder.cast(ops.TRUNC, bit, I1), memory, held), held)
            place = builder.apply(ops.ADD, place, bit) if self._is_packed else i64(lane + 1)

    def _copy_lanes_that_are_on(self, bits: Value, slot: Value) -> None:
        builder, scalar = self.builder, self.type.scalar
        before, loop, after = builder.block, builder.new_block("lane"), builder.new_block("lanes")
        builder.jump(loop)
        builder.move_to(loop)
        left, copied = builder.phi(bits.type, (bits, before)), builder.phi(I64, (i64(0), before))
        lane = builder.resize(builder.apply(ops.CTTZ, left, const_int(I1, 1)), I64, False)
        self._copy(
            builder.gep(scalar, self.address, copied if self._is_packed else lane), builder.gep(scalar, slot, lane)
        )
        rest = builder.apply(ops.AND, left, builder.apply(ops.SUB, left, const_int(bits.type, 1)))
        left.add_incoming(rest, loop)
        copied.add_incoming(builder.apply(ops.ADD, copied, i64(1)), loop)
        builder.branch(builder.icmp("ne", rest, zero(bits.type)), loop, after)
        builder.move_to(after)
