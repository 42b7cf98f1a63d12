"""Dataclass instances as state: a kernel leaves in them what the undecorated function does."""

import copy
import enum
import gc
import sys
import weakref
from dataclasses import dataclass, field, fields
from typing import ClassVar

import numpy as np
import pytest
from support.oracle import outcome, refusal, same

import lanewise as lw

Q15, Acc = lw.Q(1, 15), lw.Q(6, 20, overflow="wrap")
RAMP = np.arange(1.0, 9.0)


def contents(value):
    if hasattr(value, "__dataclass_fields__"):
        return [contents(getattr(value, each.name)) for each in fields(value)]
    if isinstance(value, lw.FixedArray | lw.Fixed):
        return repr(value)
    return [contents(item) for item in value] if isinstance(value, tuple | list) else value


def agrees(function, *arguments, calls=3):
    kernel = function if isinstance(function, lw.Kernel) else lw.jit(function)
    theirs, ours = copy.deepcopy(arguments), copy.deepcopy(arguments)
    for _ in range(calls):
        expected, actual = outcome(kernel.py_func, theirs), outcome(kernel, ours)
        assert same(contents(expected), contents(actual)), (expected, actual)
        assert same(contents(theirs), contents(ours)), (theirs, ours)


@dataclass
class Smoother:
    gain: float = 0.25
    level: float = 0.0
    count: int = 0
    is_rising: bool = False
    history: np.ndarray = field(default_factory=lambda: np.zeros(3))
    notes: list = field(default_factory=list)
    LIMIT: ClassVar[int] = 1000

    @property
    def rest(self):
        return 1 - self.gain

    @staticmethod
    def halved(value):
        return value / 2

    def push(self, sample):
        self.is_rising = bool(sample > self.level)
        self.level = self.rest * self.level + self.gain * sample
        self.history[self.count % 3] = self.halved(self.level)
        self.count = (self.count + 1) % self.LIMIT
        return self.level

    @lw.jit
    def run(self, x, out):
        for n in range(len(x)):
            out[n] = self.push(x[n])


@dataclass(slots=True)
class Integrator:
    total: lw.Fixed = field(default_factory=lambda: Acc(0))
    last: tuple = (Q15(0), Q15(0))

    def __call__(self, sample):
        self.total += sample - self.last[1]
        self.last = (sample, self.last[0])
        return Q15(self.total)


@dataclass(frozen=True)
class Cascade:
    first: Integrator
    others: tuple
    output: object = Q15

    @lw.jit
    def run(self, x):
        y = self.output.zeros(len(x))
        for n in range(len(x)):
            value = self.first(x[n])
            for stage in self.others:
                value = stage(value)
            y[n] = value
        return y


@dataclass
class Box:
    value: object = 0


def test_fields_methods_and_properties():
    agrees(Smoother.run, Smoother(), RAMP, np.zeros(8))


def test_nested_instances_in_fixed_point():
    agrees(Cascade.run, Cascade(Integrator(), (Integrator(), Integrator())), Q15.array(np.sin(RAMP)))


def test_an_exception_leaves_the_fields_as_python_does():
    agrees(Smoother.run, Smoother(), RAMP, np.zeros(5))


def test_blocks_give_what_one_call_does():
    whole, pieces, cut = np.zeros(8), np.zeros(8), Smoother()
    Smoother().run(RAMP, whole)
    for start, stop in ((0, 0), (0, 1), (1, 6), (6, 8)):
        cut.run(RAMP[start:stop], pieces[start:stop])
    assert np.array_equal(whole, pieces)


def accumulate(box, x):
    for sample in x:
        box.value += sample
    return box.value


@pytest.mark.parametrize(
    ("start", "dtype"), [(0, np.float32), (0.5, np.float64), (0, np.int64), (np.int32(100), np.int8), (3, np.uint64)]
)
def test_a_field_takes_the_type_that_it_is_given(start, dtype):
    agrees(accumulate, Box(start), np.arange(100).astype(dtype))


def test_a_first_value_that_does_not_convert_is_left_alone():
    agrees(accumulate, Box(-1), np.arange(4, dtype=np.uint64))


def test_an_int_field_crosses_32_bits():
    def grow(box):
        box.value = box.value * 1000 + 1

    agrees(grow, Box(1), calls=6)


def test_one_instance_passed_twice():
    def mix(first, second, count):
        for step in range(count):
            first.value += second.value + step
            second.value *= 2
        return first.value

    shared = Box(1)
    agrees(mix, Box(1), Box(2), 4)
    agrees(mix, shared, shared, 4)


def test_an_array_field_is_updated_in_place():
    def bump(box, x):
        box.value += x
        box.value[1:] = box.value[:-1]

    array = RAMP.copy()
    agrees(bump, Box(array), RAMP)
    agrees(bump, Box(array), array[::-1])


def test_a_replaced_method_and_a_subclass_are_seen(monkeypatch):
    class Doubler(Smoother):
        pass

    for instance in (Smoother(), Doubler()):
        agrees(Smoother.run, instance, RAMP, np.zeros(8))
    monkeypatch.setattr(Smoother, "LIMIT", 2)
    Doubler.push = lambda self, sample: 2 * sample
    for instance in (Smoother(), Doubler()):
        agrees(Smoother.run, instance, RAMP, np.zeros(8))


def test_a_later_call_runs_no_python_and_keeps_nothing():
    smoother, out, frames = Smoother(level=np.float64(0)), np.zeros(8), []
    smoother.run(RAMP, out)
    references = sys.getrefcount(smoother.history), sys.getrefcount(smoother.level), sys.getrefcount(smoother)
    sys.setprofile(lambda frame, event, _: frames.append(frame.f_code.co_name) if event == "call" else None)
    smoother.run(RAMP, out)
    sys.setprofile(None)
    assert frames == []
    assert references == (sys.getrefcount(smoother.history), sys.getrefcount(smoother.level), sys.getrefcount(smoother))
    alive = weakref.ref(smoother)
    del smoother
    gc.collect()
    assert alive() is None


def test_a_sum_in_a_field_is_vectorized(monkeypatch):
    monkeypatch.setenv("LANEWISE_CPU", "haswell")
    assert lw.jit(accumulate).explain(Box(np.int32(0)), np.zeros(9, np.int32)).loops[0].vectorized


def test_a_delay_in_a_field_is_vectorized(monkeypatch):
    def steps(box, x, out):
        for n in range(len(out)):
            out[n] = x[n] - box.value
            box.value = x[n]

    monkeypatch.setenv("LANEWISE_CPU", "haswell")
    x = Q15.array(np.sin(np.arange(99)))
    agrees(steps, Box(Q15(0)), x, Q15.zeros(120))
    assert lw.jit(steps).explain(Box(Q15(0)), x, x.copy()).loops[0].vectorized


def test_a_field_that_prange_assigns():
    def total(box, x):
        for n in lw.prange(len(x)):
            box.value += x[n]

    agrees(total, Box(np.int64(0)), np.arange(100_000), calls=1)


def test_prange_leaves_the_last_value_in_a_field():
    def last(box, x):
        for n in lw.prange(len(x)):
            x[n] = box.value = n * n % 7

    agrees(last, Box(0), np.zeros(300_000, int), calls=1)


def slide(box, x):
    joined = np.concatenate((box.value, x))
    box.value = joined[-3:]
    return joined


def double_buffer(box, other):
    for _ in range(3):
        other.value[0] = box.value[1] + 1
        box.value, other.value = other.value, box.value


def regrow(box, x):
    for sample in x:
        box.value = box.value[::-1] + sample
        scratch = np.full(len(box.value), -1.0)
        x[0] = scratch.sum() + box.value[0]
    return box.value, x[99]


def store_through(box, x):
    for sample in RAMP:
        box.value[0] += sample
        box.value = x


@pytest.mark.parametrize("function", [slide, regrow, store_through])
def test_an_array_field_is_rebound(function):
    agrees(function, Box(np.zeros(3)), RAMP.copy())


def test_array_fields_are_swapped():
    arrays = RAMP.copy(), -RAMP
    agrees(double_buffer, Box(arrays[0]), Box(arrays[1]))
    agrees(double_buffer, Box(arrays[0]), Box(arrays[0]))
    agrees(double_buffer, *[Box(arrays[0])] * 2)
    boxes = Box(arrays[0]), Box(arrays[1])
    lw.jit(double_buffer)(*boxes)
    assert boxes[0].value is arrays[1] and boxes[1].value is arrays[0]


def test_a_rebound_array_stays_read_only():
    with pytest.raises(ValueError, match="read-only"):
        lw.jit(store_through)(Box(np.zeros(3)), np.broadcast_to(1.0, 3))


def test_a_recursive_function_assigns_fields():
    def descend(box, depth):
        box.value = box.value * 2
        if depth:
            descend(box, depth - 1)
        return (box.value + np.ones(2)).sum()

    agrees(descend, Box(1), 3)
    agrees(descend, Box(np.ones(2)), 3)


def test_a_captured_instance_is_state():
    def make():
        smoother, box = Smoother(), Box(1)

        def step(given, x):
            given.value += 1
            return smoother.push(x) + box.value, smoother.count

        return step, box

    (theirs, their_box), (ours, our_box) = make(), make()
    kernel = lw.jit(ours)
    for _ in range(3):
        assert kernel(our_box, 2.0) == theirs(their_box, 2.0)
        assert kernel(Box(1), 2.0) == theirs(Box(1), 2.0)


def test_an_attribute_that_hides_the_class_s_is_seen():
    smoother = Smoother()
    agrees(Smoother.run, smoother, RAMP, np.zeros(8))
    smoother.LIMIT = 2
    agrees(Smoother.run, smoother, RAMP, np.zeros(8))


def test_an_unused_label_costs_no_compile(monkeypatch):
    @dataclass
    class Channel:
        name: str
        value: float = 0.0

    kernel = lw.jit(accumulate)
    kernel(Channel("left"), RAMP)
    monkeypatch.setattr("lanewise.pipeline.translate", None)
    assert kernel(Channel("right"), RAMP) == 36


def test_cached_code_serves_until_a_method_changes(monkeypatch, tmp_path):
    monkeypatch.setenv("LANEWISE_CACHE_DIR", str(tmp_path))
    arguments = Cascade(Integrator(), ()), Q15.array(np.sin(RAMP))
    agrees(Cascade.run.py_func, *arguments)
    with monkeypatch.context() as patch:
        patch.setattr("lanewise.pipeline.translate", None)
        agrees(Cascade.run.py_func, *arguments)
    monkeypatch.setattr(Integrator, "__call__", lambda self, sample: Q15(-sample))
    agrees(Cascade.run.py_func, *arguments)


def test_a_field_may_start_as_none():
    def steps(box, x, out):
        for n in range(len(x)):
            if box.value is not None:
                out[n] = x[n] - box.value
            box.value = x[n] if x[n] else None

    agrees(steps, Box(None), RAMP % 7, np.zeros(8))
    agrees(steps, Box(None), Q15.array(np.sin(RAMP)), Q15.zeros(8))


def test_lists_in_fields():
    def run(chain, log, x):
        for sample in x:
            for stage in chain.value:
                sample = stage.push(sample)
            log.value.append(sample)
        return log.value[-2]

    agrees(run, Box([Smoother(), Smoother(0.5, notes=[1, 2])]), Box([]), RAMP)


def test_an_instance_is_chosen_by_an_index_that_varies():
    def demultiplex(channels, numbers, x):
        for n in range(len(x)):
            x[n] = channels[numbers[n]].push(x[n])

    first, second, third = Smoother(), Smoother(1), Smoother(0.5)
    agrees(demultiplex, [first, second, third], np.array([0, 2, -2, 1, 1, 0, 3, 0]), RAMP)
    agrees(demultiplex, (first, second, first), np.array([0, 2, -2, 1, 1, 0, 2, 0]), RAMP)


def test_a_64_bit_generator_in_a_field():
    def advance(box):
        box.value = (box.value * 6364136223846793005 + 1) & 0xFFFFFFFFFFFFFFFF

    agrees(advance, Box(1), calls=9)


def replace(box, value):
    box.value = value


def widen(box):
    box.value = box.value + box.value


@pytest.mark.parametrize(
    ("function", "arguments", "phrase"),
    [
        (replace, (Box(RAMP), RAMP.astype(int)), "can't be given a 1-D int64 array"),
        (replace, (Box(Box()), Box()), "holds the Box `box.value`"),
        (replace, (Box("idle"), 1.0), "holds the string"),
        (replace, (Box({}), 1.0), "no field `value` that a kernel can use"),
        (replace, (Box(0), Q15(0)), "would make it Q(1, 15)"),
        (widen, (Box(Q15(0)),), "holds Q(1, 15)"),
        (replace, (Cascade(Integrator(), ()), 1), "Cascade is frozen"),
        (lambda box: box, (Box(),), "can't return the Box `box`"),
    ],
)
def test_refusals(function, arguments, phrase):
    error = refusal(function, *arguments)
    assert phrase in error.cause
    assert error.filename == __file__


class Phase(enum.IntEnum):
    IDLE = 0
    ARMED = 1
    DONE = 5


@dataclass
class Trigger:
    phase: Phase = Phase.IDLE
    count: int = 0

    def run(self, x):
        for value in x:
            if self.phase is Phase.IDLE:
                self.phase = Phase.ARMED if value > 6 else Phase.IDLE
            elif self.phase == Phase.ARMED:
                self.count += self.phase.value
                self.phase = Phase(5 * int(value < 2) + int(value >= 2))


def test_a_field_keeps_members_of_an_enum():
    def choose(trigger, value):
        trigger.phase = Phase(value)

    kernel, trigger = lw.jit(Trigger.run), Trigger()
    for expected in (Phase.ARMED, Phase.DONE, Phase.DONE):
        kernel(trigger, RAMP)
        assert trigger.phase is expected
    agrees(kernel, Trigger(), RAMP)
    with pytest.raises(ValueError, match="2 is not a valid Phase"):
        lw.jit(choose)(trigger, 2)


def test_an_exported_field_holds_a_member_as_its_value(tmp_path):
    _, header, _ = lw.jit(Trigger.run).export(tmp_path, Trigger(Phase.ARMED), RAMP, target="c")
    assert "int64_t phase;" in header.read_text()
    assert ".phase = 1" in header.read_text()
