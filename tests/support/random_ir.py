"""Random IR functions with loops, jumps, checks and array accesses, and a way to compare how two of them behave."""

import random

import numpy as np

from lanewise.ir import ops
from lanewise.ir.builder import Builder, i64
from lanewise.ir.flags import INBOUNDS, NSW
from lanewise.ir.instructions import Function, Module, Site
from lanewise.ir.predicates import INTEGER
from lanewise.ir.types import I8, I64, PTR, VOID
from lanewise.ir.values import FALSE, Argument, const_int
from lanewise.semantics.evaluation import UndefinedBehaviour
from lanewise.semantics.interpreter import Interpreter, Raised, Stuck
from lanewise.transforms.edges import remove_trivial_phis, remove_unreachable_blocks

INDEX = Site("IndexError", "{} {}")
OVERFLOW = Site("OverflowError", "{} {}")
VALUE = Site("ValueError", "{}")
PLAIN = [ops.ADD, ops.ADD, ops.SUB, ops.MUL, ops.AND, ops.OR, ops.XOR, ops.SMIN, ops.SMAX, ops.UMIN, ops.UMAX]
SATURATING = [ops.SADD_SAT, ops.SSUB_SAT, ops.UADD_SAT, ops.USUB_SAT]
DIVISIONS = [ops.SDIV, ops.SREM, ops.UDIV, ops.UREM, ops.FLOOR_DIV, ops.FLOOR_MOD]


class Writer:
    """Every block starts with a phi for every variable, so any block may jump to any other."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        noalias = self.random.random() < 0.8
        self.a, self.b = (Argument(PTR, name, noalias=noalias) for name in "ab")
        self.n, self.m = (Argument(I64, name, range=(0, 2**48)) for name in "nm")
        k, x = Argument(I64, "k"), Argument(I8, "x")
        self.function = Module().add(Function("f", I64, [self.a, self.b, self.n, self.m, k, x]))
        self.builder = Builder(self.function.add_block("entry"))
        self.values = {"p": i64(0), "q": self.n, "r": k, "u": x, "v": const_int(I8, 0), "fuel": i64(12)}
        self.values |= {f"i{depth}{suffix}": i64(0) for depth in range(3) for suffix in ("", ".stop")}
        self.names = {I64: ["p", "q", "r"], I8: ["u", "v"]}
        self.blocks = []
        self.loops = []
        self.has_jumps = self.random.random() < 0.25
        self.statements(depth=0, count=self.random.randint(1, 4))
        self.finish()
        remove_unreachable_blocks(self.function)
        remove_trivial_phis([phi for block in self.function.blocks for phi in block.phis])

    def chance(self, probability):
        return self.random.random() < probability

    def block(self):
        block = self.builder.new_block()
        for name, value in self.values.items():
            Builder(block).phi(value.type).name = name
        return block

    def enter(self, block):
        self.builder.move_to(block)
        self.values = {phi.name: phi for phi in block.phis}
        self.blocks.append(block)

    def go(self, *targets, condition=None):
        for target in dict.fromkeys(targets):
            for phi in target.phis:
                phi.add_incoming(self.values[phi.name], self.builder.block)
        if condition is None:
            self.builder.jump(*targets)
        elif len(targets) == 3:
            self.builder.emit(ops.SWITCH, VOID, (condition, const_int(I8, 0), const_int(I8, 1)), targets=targets)
        else:
            self.builder.branch(condition, *targets, self.random.choice([None, None, (3, 1), (1, 5000)]))

    def finish(self):
        total = i64(0)
        for name in self.random.sample(["p", "q", "r", "u", "v", "i0"], 3):
            value = self.builder.resize(self.values[name], I64, signed=True)
            total = self.builder.apply(ops.ADD, self.builder.apply(ops.MUL, total, i64(1009)), value)
        self.builder.ret(total)

    def leaf(self, type):
        if self.chance(0.3):
            return const_int(type, self.random.choice([0, 1, 1, 2, 3, -1, -2, 7, 100, -128]))
        if type is I64 and self.chance(0.6):
            return self.random.choice([self.n, self.m, *2 * [self.values[f"i{d}"] for d in range(len(self.loops))]])
        return self.values[self.random.choice(self.names[type])]

    def expression(self, type, depth=2):
        builder, choose = self.builder, self.random.choice
        if depth == 0 or self.chance(0.3):
            return self.leaf(type)
        kind = self.random.random()
        if kind < 0.2:
            return builder.resize(builder.load(I8, self.address(), 1), type, signed=self.chance(0.5))
        if kind < 0.27:
            return builder.resize(self.expression(I8 if type is I64 else I64, depth - 1), type, self.chance(0.5))
        left, right = self.expression(type, depth - 1), self.expression(type, depth - 1)
        if kind < 0.35:
            return builder.select(self.condition(0), left, right)
        if kind < 0.43:
            return builder.apply(choose([ops.SHL, ops.ASHR, ops.LSHR]), left, const_int(type, choose([0, 1, 1, 3])))
        if kind < 0.53:
            builder.check(builder.icmp(choose(["sgt", "ne"]), right, const_int(type, 0)), VALUE, right)
            builder.check(builder.icmp("ne", right, const_int(type, -1)), VALUE, right)
            return builder.apply(choose(DIVISIONS), left, right)
        return self.arithmetic(choose(PLAIN + SATURATING), left, right)

    def arithmetic(self, op, left, right):
        checked = {plain: checked for checked, plain in ops.UNCHECKED.items()}.get(op)
        if checked and self.chance(0.5):
            return self.builder.checked(checked, left, right, OVERFLOW)
        return self.builder.apply(op, left, right, flags=NSW if checked and self.chance(0.2) else 0)

    def condition(self, depth=1):
        if depth and self.chance(0.2):
            first, second = self.condition(0), self.condition(0)
            return self.builder.apply(self.random.choice([ops.AND, ops.OR]), first, second)
        type = self.random.choice([I64, I8])
        return self.builder.icmp(self.random.choice(INTEGER), self.expression(type, depth), self.leaf(type))

    def index(self, extent):
        if self.loops and self.chance(0.6):
            index = self.values[f"i{self.random.randrange(len(self.loops))}"]
            if self.chance(0.4):
                index = self.arithmetic(ops.ADD, index, i64(self.random.choice([-2, -1, -1, 1])))
            if self.chance(0.15):
                self.builder.check(self.builder.icmp("ne", extent, i64(0)), VALUE, extent)
                index = self.builder.apply(ops.FLOOR_MOD, index, extent)
        else:
            index = i64(self.random.choice([0, 0, 1, -1])) if self.chance(0.7) else self.expression(I64, 1)
        return self.builder.checked(ops.SUBSCRIPT, index, extent, INDEX)

    def address(self):
        if self.chance(0.5):
            return self.builder.element(self.a, [(self.index(self.n), self.n, i64(1))], INBOUNDS)
        axes = [(self.index(self.n), self.n, self.m), (self.index(self.m), self.m, i64(1))]
        return self.builder.element(self.b, axes, INBOUNDS)

    def statements(self, depth, count):
        simple = [self.assign, self.accumulate, self.accumulate, self.store, self.update, self.contest, self.blend]
        nested = [self.branch, self.branch, self.leave, self.stencil, self.tangle] + [self.loop] * (
            6 if not self.loops else 2
        )
        for _ in range(count):
            if depth < 4 and self.chance(0.8 if depth == 0 else 0.4):
                self.random.choice(nested)(depth + 1)
            else:
                self.random.choice(simple)()

    def tangle(self, depth):
        """A few blocks, most of them empty, with arbitrary edges: cycles with several entries, switches, dead ends."""
        if not self.has_jumps:
            return
        *blocks, after = everywhere = [self.block() for _ in range(self.random.randint(3, 7))]
        self.go(blocks[0])
        for block in blocks:
            self.enter(block)
            self.statements(4, self.chance(0.3))
            targets = self.random.choices([*everywhere, after], k=self.random.choice([1, 2, 2, 3]))
            if len(targets) == 3:
                self.go(*targets, condition=self.leaf(I8))
            elif len(targets) == 2:
                self.go(*targets, condition=self.random.choice([FALSE, self.condition(0), self.condition(0)]))
            else:
                self.go(*targets)
        self.enter(after)

    def stencil(self, depth):
        """A perfect nest whose body stores and loads near the counters."""

        def near(name, extent):
            index = self.builder.checked(ops.ADD_CHECKED, self.values[name], i64(self.random.randint(-1, 1)), OVERFLOW)
            return self.builder.checked(ops.SUBSCRIPT, index, extent, INDEX)

        def address():
            axes = [(near(row, self.n), self.n, self.m), (near(column, self.m), self.m, i64(1))]
            return self.builder.element(self.b, axes, INBOUNDS)

        def body():
            loads = [self.builder.load(I8, address(), 1) for _ in range(2)]
            self.builder.store(self.builder.apply(ops.SUB, *loads), address(), 1)

        if len(self.loops) < 2:
            names = [f"i{len(self.loops)}", f"i{len(self.loops) + 1}"]
            row, column = self.random.sample(names, 2)
            outer, inner = (
                self.builder.apply(ops.SUB, self.n if name == row else self.m, i64(self.chance(0.8))) for name in names
            )
            known = len(self.blocks)
            self.count(i64(1), outer, 1, True, lambda: self.count(i64(1), inner, 1, True, body))
            del self.blocks[known:-1]  # a jump into the nest would skip `inner`

    def assign(self):
        name = self.random.choice("pqruv")
        self.values[name] = self.expression(self.values[name].type)

    def accumulate(self):
        name = self.random.choice("pqruv")
        old = self.values[name]
        op = self.random.choice([ops.ADD, ops.ADD, ops.ADD, ops.SUB, ops.SMIN, ops.SMAX, ops.SADD_SAT])
        self.values[name] = self.arithmetic(op, old, self.expression(old.type, 1))

    def contest(self):
        """`if a[i] < a[p]: p = i`."""
        builder, indices = self.builder, (self.values[f"i{max(len(self.loops) - 1, 0)}"], self.values["p"])
        positions = [builder.checked(ops.SUBSCRIPT, index, self.n, INDEX) for index in indices]
        loads = [builder.load(I8, builder.element(self.a, [(at, self.n, i64(1))], INBOUNDS), 1) for at in positions]
        self.values["p"] = builder.select(builder.icmp("slt", *loads), *indices)

    def blend(self):
        """Products that share a factor."""
        a, b, weight = (self.builder.resize(self.expression(I8, 1), I64, self.chance(0.3)) for _ in range(3))
        rest = self.arithmetic(ops.SUB, i64(255), weight)
        products = self.arithmetic(ops.MUL, self.random.choice([a, weight]), weight), self.arithmetic(ops.MUL, b, rest)
        self.values["r"] = self.arithmetic(self.random.choice([ops.ADD, ops.SUB]), *products)

    def store(self):
        self.builder.store(self.expression(I8), self.address(), 1)

    def update(self):
        address = self.address()
        total = self.builder.apply(ops.ADD, self.builder.load(I8, address, 1), self.expression(I8, 1))
        self.builder.store(total, address, 1)

    def branch(self, depth):
        arms, after = [self.block(), self.block()], self.block()
        self.go(*arms, condition=self.condition())
        for arm in arms:
            self.enter(arm)
            self.statements(depth, self.random.randint(0, 2))
            self.go(after)
        self.enter(after)

    def leave(self, depth):
        leaving, after = self.block(), self.block()
        self.go(leaving, after, condition=self.condition())
        earlier = list(self.blocks)
        self.enter(leaving)
        if self.has_jumps and earlier:
            self.values["fuel"] = self.builder.apply(ops.SUB, self.values["fuel"], i64(1))
            self.go(self.random.choice(earlier), after, condition=self.builder.icmp("sgt", self.values["fuel"], i64(0)))
        elif self.loops and self.chance(0.7):
            self.go(self.random.choice(self.random.choice(self.loops)))
        elif self.chance(0.5):
            self.builder.check(FALSE, VALUE, self.leaf(I64))
            self.builder.unreachable()
        else:
            self.finish()
        self.enter(after)

    def loop(self, depth):
        if len(self.loops) == 3:
            return
        low = i64(self.random.choice([0, 0, 1])) if self.chance(0.8) else self.leaf(I64)
        high = self.random.choice([self.n, self.n, self.m, i64(3), self.arithmetic(ops.SUB, self.n, i64(1))])
        step = self.random.choice([1, 1, 1, 2, -1])
        self.count(low, high, step, self.chance(0.85), lambda: self.statements(depth, self.random.randint(1, 3)))

    def count(self, low, high, step, tests_first, write_body):
        name = f"i{len(self.loops)}"
        stop = f"{name}.stop"
        self.values[name], self.values[stop] = (
            (low, high) if step > 0 else (self.arithmetic(ops.SUB, high, i64(1)), low)
        )
        header, body, latch, after = (self.block() for _ in range(4))

        def test(onward):
            goes_on = self.builder.icmp("slt" if step > 0 else "sge", self.values[name], self.values[stop])
            self.go(onward, after, condition=goes_on)

        self.go(header)
        self.enter(header)
        test(body) if tests_first else self.go(body)
        self.enter(body)
        self.loops.append((latch, after))
        write_body()
        self.loops.pop()
        self.go(latch)
        self.enter(latch)
        self.values[name] = self.builder.apply(ops.ADD, self.values[name], i64(step), flags=NSW)
        self.go(header) if tests_first else test(header)
        self.enter(after)


def random_function(seed):
    return Writer(seed).function


def behaviour(function, seed):
    """The result or the exception's type, and the arrays, on one input. None if these are not defined."""
    choose = random.Random(seed)
    n, m = choose.choice([0, 1, 2, 3, 4, 5, 5]), choose.choice([0, 1, 3, 5, 6, 6])
    memory = np.random.default_rng(seed).choice([-128, -3, -1, 0, 1, 2, 3, 50, 127], n + n * m).astype(np.int8)
    shares = not function.arguments[0].noalias and m > 0
    arrays = memory[:n], memory[: n * m] if shares else memory[n:]
    scalars = choose.choice([0, 1, 2, -1, 2**63 - 1]), choose.choice([0, 1, -1, 5, 127, -128])
    try:
        outcome = Interpreter(function, step_limit=3_000).run(*arrays, n, m, *scalars)
    except Raised as raised:
        outcome = raised.site.exception
    except (UndefinedBehaviour, Stuck):
        return None
    return None if outcome is None else (outcome, memory.tolist())
