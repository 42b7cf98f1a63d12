"""Random loops of integer arithmetic at mixed widths, rich in the shapes that narrowing looks for."""

import random

import numpy as np

from lanewise.ir import ops
from lanewise.ir.builder import Builder, i64
from lanewise.ir.flags import NSW
from lanewise.ir.instructions import Function, Module
from lanewise.ir.predicates import INTEGER
from lanewise.ir.types import DOUBLE, I8, I16, I32, I64, I128, PTR, integer
from lanewise.ir.values import FALSE, Argument, const_int
from lanewise.numeric.bits import limits

TRIPS = 12
OUTPUTS = 3
SOURCES = (I8, I8, I16, I16, I16, I16, I32, I32)
CONSTANTS = (1, 1, 2, 3, -1, -2, 7, 100, 127, 128, 255, 256, 16384, 32767, -32768, 65535, 2**31 - 1)
PLAIN = (ops.ADD, ops.ADD, ops.SUB, ops.MUL, ops.AND, ops.OR, ops.XOR, ops.SMIN, ops.SMAX, ops.UMIN, ops.UMAX)
DIVISIONS = (ops.SDIV, ops.SREM, ops.UDIV, ops.UREM, ops.FLOOR_DIV, ops.FLOOR_MOD)


class Program:
    """`f(inputs, outputs, n)`: trip i reads one 8-byte slot of each source, and writes one of each output."""

    def __init__(self, seed):
        self.random = rng = random.Random(seed)
        self.type = rng.choice((I32, I64, I64, I64, I128, integer(47)))
        inputs, outputs = Argument(PTR, "inputs", noalias=True), Argument(PTR, "outputs", noalias=True)
        trips = Argument(I64, "n", range=(0, rng.choice((TRIPS, 2**48))))
        self.function = function = Module().add(Function("f", I64, [inputs, outputs, trips]))
        entry, header, body, done = (function.add_block(name) for name in ("entry", "header", "body", "done"))
        self.builder = builder = Builder(entry)
        builder.jump(header)
        builder.move_to(header)
        i = builder.phi(I64, (i64(0), entry))
        carried = [rng.choice((I16, I32, self.type)) for _ in range(rng.randrange(3))]
        phis = [builder.phi(type, (const_int(type, rng.choice((0, 0, 5, -3))), entry)) for type in carried]
        builder.branch(builder.icmp("slt", i, trips), body, done)

        builder.move_to(body)
        self.signed = rng.choice((0.0, 0.7, 1.0, 1.0))
        self.leaves = [
            builder.resize(builder.load(type, self.slot(inputs, row, i), 1), self.type, rng.random() < self.signed)
            for row, type in enumerate(SOURCES)
        ]
        self.made = [builder.resize(phi, self.type, True) for phi in phis]
        for _ in range(rng.randint(1, 6)):
            self.made.append(self.expression(2))
        for phi in phis:
            phi.add_incoming(builder.resize(self.update(phi), phi.type, True), body)
        for row, value in zip(range(OUTPUTS), reversed(self.made), strict=False):
            stored = builder.resize(value, rng.choice((I8, I16, I16, I32, I64)), True)
            if rng.random() < 0.1:
                stored = builder.cast(ops.SITOFP, value, DOUBLE)
            builder.store(stored, self.slot(outputs, row, i), 1)
        i.add_incoming(builder.apply(ops.ADD, i, i64(1), flags=NSW), body)
        builder.jump(header)

        builder.move_to(done)
        result = i64(0)
        for phi in phis:
            kept = builder.resize(phi, rng.choice((I16, I64, I64)), True)
            result = builder.apply(ops.XOR, result, builder.resize(kept, I64, True))
        builder.ret(result)

    def slot(self, base, row, i):
        return self.builder.element(base, [(i64(row), i64(8), i64(8 * TRIPS)), (i, i64(TRIPS), i64(8))])

    def apply(self, op, *operands):
        return self.builder.apply(op, *(const_int(self.type, x) if isinstance(x, int) else x for x in operands))

    def update(self, phi):
        previous = self.builder.resize(phi, self.type, True)
        total = self.apply(self.random.choice((ops.ADD, ops.ADD, ops.SUB)), previous, self.expression(1))
        return self.random.choice((self.clamp, self.clamp, self.wrap, lambda x: x, lambda _: self.expression(2)))(total)

    def pair(self):
        """Two leaves, usually of one width."""
        first = self.random.randrange(len(SOURCES))
        return self.leaves[first], self.leaves[first ^ 1] if self.random.random() < 0.8 else self.expression(0)

    def clamp(self, value):
        rng = self.random
        low, high = limits(rng.choice((8, 8, 12, 16, 16, 16, 20, 31, 32)), rng.random() < max(self.signed, 0.2))
        steps = [(ops.SMAX, low + (rng.random() < 0.1)), (ops.SMIN, high)]
        for op, bound in rng.sample(steps, rng.choice((1, 2, 2, 2, 2))):
            value = self.apply(op, value, bound)
        return value

    def wrap(self, value):
        bits = self.random.choice((5, 8, 12, 16, 28))
        if self.random.random() < 0.5:
            return self.apply(ops.AND, value, (1 << bits) - 1)
        spare = self.type.bits - bits
        return self.apply(ops.ASHR, self.apply(ops.SHL, value, spare), spare)

    def rounded(self, value):
        count = self.random.choice((1, 7, 8, 14, 15, 15, 15, 15, 16, 17, 31, 31))
        half = 1 << (count - 1)
        rounding = self.random.randrange(3)
        if rounding == 1:
            value = self.apply(ops.ADD, value, half)
        elif rounding == 2:
            odd = self.apply(ops.AND, self.apply(ops.ASHR, value, count), 1)
            value = self.apply(ops.ADD, self.apply(ops.ADD, value, odd), half - 1)
        return self.apply(ops.ASHR if self.random.random() < 0.9 else ops.LSHR, value, count)

    def expression(self, depth):
        rng, builder = self.random, self.builder
        if depth == 0:
            return rng.choice(self.made if self.made and rng.random() < 0.4 else self.leaves)

        def sub():
            return self.expression(rng.randrange(depth))

        match rng.randrange(17):
            case 0 | 1 | 2:
                return self.apply(rng.choice(PLAIN), sub(), sub() if rng.random() < 0.7 else rng.choice(CONSTANTS))
            case 3:
                return self.clamp(self.apply(rng.choice((ops.ADD, ops.SUB)), *self.pair()))
            case 4 | 5:
                product = self.rounded(self.apply(ops.MUL, *self.pair()))
                return self.clamp(product) if rng.random() < 0.6 else product
            case 6:
                products = [self.apply(ops.MUL, *self.pair()) for _ in range(2)]
                return self.rounded(self.apply(rng.choice((ops.ADD, ops.SUB)), *products))
            case 7:
                return self.apply(ops.ASHR, self.apply(ops.ADD, self.apply(ops.ADD, *self.pair()), 1), 1)
            case 8:
                return builder.apply(ops.ABS, self.apply(ops.SUB, *self.pair()) if depth > 1 else sub(), FALSE)
            case 9:
                count = self.apply(ops.AND, sub(), rng.choice((3, 7, 15, 31))) if depth > 1 else rng.randrange(20)
                return self.apply(rng.choice((ops.SHL, ops.ASHR, ops.LSHR)), sub(), count)
            case 10:
                return builder.select(builder.icmp(rng.choice(INTEGER), sub(), sub()), sub(), sub())
            case 11:
                divisor = self.apply(ops.OR, sub(), 1) if rng.random() < 0.5 else rng.choice(CONSTANTS)
                return self.apply(rng.choice(DIVISIONS), sub(), divisor)
            case 12:
                short = builder.resize(sub(), rng.choice((I8, I16, I32, integer(5), integer(24))), True)
                if rng.random() < 0.5:
                    short = builder.apply(rng.choice(PLAIN), short, builder.resize(sub(), short.type, True))
                return builder.resize(short, self.type, rng.random() < 0.5)
            case 13:
                return builder.resize(builder.icmp(rng.choice(INTEGER), sub(), sub()), self.type, rng.random() < 0.3)
            case 14:
                return self.wrap(sub())
            case 15:
                return self.rounded(sub())
        return self.clamp(sub())


def inputs_for(seed):
    """Extremes, ties and random bits."""
    rng = random.Random(seed)
    rows = []
    for type in SOURCES:
        low, high = limits(type.bits, True)
        special = (low, low, high, -1, 0, 1, low + 1, high // 2 + 1, 3)
        rows.append([low, high, *(rng.choice((rng.choice(special), rng.randint(low, high))) for _ in range(TRIPS - 2))])
    return np.array(rows, np.int64)
