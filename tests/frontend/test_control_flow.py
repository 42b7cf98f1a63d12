"""Branches, loops, and the variables that pass through them."""

import sys

import numpy as np
import pytest
from support.oracle import agrees, compiled, refusal

BIG = 2**63 - 1


def test_ranges_of_every_direction():
    def kernel(start, stop, step):
        count, last = 0, 77
        for last in range(start, stop, step):
            count += 1
            if count > 20:
                break
        return count, last

    small = [(start, stop, step) for start in (-4, 0, 2) for stop in (-5, 1, 2, 7) for step in (-3, -1, 0, 1, 2)]
    huge = [(-BIG - 1, BIG, BIG), (BIG, -BIG - 1, -BIG - 1), (BIG - 3, BIG, 2**40), (-BIG, BIG, 2**40)]
    agrees(kernel, *small, *huge)


def test_a_constant_step_does_not_overflow_at_the_end():
    def kernel(start, stop):
        up = down = 0
        for _ in range(start, stop, 3):
            up += 1
        for _ in range(-start, -stop, -3):
            down += 1
        return up, down, len(range(start, stop, 2))

    agrees(kernel, (BIG - 7, BIG), (BIG, BIG), (BIG - 1, BIG))


def test_an_open_ended_range():
    def kernel(limit):
        for i in range(0, sys.maxsize, 2):
            if i * i > limit:
                return i
        return -1

    agrees(kernel, (0,), (1000,))


def test_break_continue_and_else():
    def kernel(a, wanted):
        seen = 0
        for i in range(a.shape[0]):
            for j in range(a.shape[1]):
                if a[i, j] < 0:
                    continue
                seen += 1
                if a[i, j] == wanted:
                    break
            else:
                continue
            break
        else:
            return -1, -1, seen
        return i, j, seen

    a = np.array([[1, -2, 3], [4, 5, -6]])
    agrees(kernel, (a, 5), (a, 1), (a, 9), (a[:0], 1))


def test_while_with_several_conditions_and_else():
    def kernel(a):
        i = 0
        while i < len(a) and (value := a[i]) != 0:
            if value < 0:
                break
            i += 1
        else:
            i = -i
        return i

    agrees(kernel, *[(np.array(a, np.int32),) for a in ([], [1, 2], [1, 0, 2], [3, 3, -1])])


def test_assigning_to_the_loop_variable_does_not_steer_the_loop():
    def kernel(n):
        total = 0
        for i in range(n):
            i *= 2
            n = 0
            total += i
        return total, i

    agrees(kernel, (4,), (0,))


def test_a_variable_that_may_be_unassigned():
    def after_if(c):
        if c:
            a = 1.0
        return a

    def from_the_previous_trip(a, first):
        total = 0.0
        for i in range(len(a)):
            if i >= first:
                total += previous  # noqa: F821
            previous = a[i]  # noqa: F841
        return total

    def deleted(c):
        a = 1
        if c:
            del a
        return a

    agrees(after_if, (True,), (False,))
    agrees(from_the_previous_trip, (np.arange(4.0), 1), (np.arange(4.0), 0))
    agrees(deleted, (True,), (False,))


def test_operands_are_evaluated_in_order_and_only_if_needed():
    def kernel(log, x):
        def note(value):
            log[0] = log[0] * 10 + value
            return value

        first = note(1) < note(x) <= note(3)
        second = note(x - 2) and note(4)
        third = note(x - 2) or note(5)
        log[note(1)] += note(6)
        log[note(2)], log[note(1)] = note(7), note(8)
        return first, second, third

    agrees(kernel, *[(np.zeros(3, np.int64), x) for x in (1, 2, 4)])


def test_none_as_a_result_and_as_a_variable():
    def find(a, x):
        for i in range(len(a)):
            if a[i] == x:
                return i

    def largest_step(a):
        previous = best = None
        for x in a:
            if previous is not None and (best is None or x - previous > best):
                best = x - previous
            previous = x
        return best

    def misused(a):
        return (find(a, 1) or 7) + find(a, 2)

    a = np.array([1.0, 4.0, 2.0])
    agrees(find, (a, 4), (a, 5))
    agrees(largest_step, (a,), (a[:1],))
    agrees(misused, (a,), (a[1:],), (a[:2],))


@pytest.mark.parametrize(
    ("first", "second", "met"),
    [
        (1, 2.0, float),
        (True, 2, int),
        (1.5, np.float32(2), np.float32),
        (300, np.uint8(2), int),
        (1, np.int64(2), np.int64),
        (1, np.uint64(2), np.uint64),
        (np.int8(-1), np.uint8(200), np.int16),
        (np.int32(1), np.float32(2), np.float64),
        (True, np.False_, np.bool_),
    ],
)
def test_where_paths_meet_the_value_has_one_type(first, second, met):
    kernel = compiled(lambda c, a, b: (a if c else b, max(a, b)))
    for c, chosen in ((True, first), (False, second)):
        assert [(type(x), x) for x in kernel(c, first, second)] == [(met, chosen), (met, max(first, second))]


def test_only_the_chosen_value_must_fit_the_common_type():
    kernel = compiled(lambda a, b: max(a, b))
    assert kernel(-1, np.uint64(2**64 - 1)) == 2**64 - 1
    with pytest.raises(OverflowError):
        compiled(lambda a, b: min(a, b))(-1, np.uint64(5))


def test_integers_do_not_become_floats_unasked():
    assert "int64 meets uint64" in str(refusal(lambda c, a, b: a if c else b, True, np.int64(1), np.uint64(1)))


@pytest.mark.parametrize("dtype", [np.uint8, np.int32, np.uint64, np.float32])
def test_an_accumulator_takes_the_type_of_what_it_adds(dtype):
    def kernel(a):
        total = picked = 0
        real = 0.0
        for i in range(len(a)):
            total += a[i]
            real += a[i]
            if i % 3:
                picked += a[i]
        return total, picked, real

    agrees(kernel, ((np.arange(100) * 91_000_003).astype(dtype),), types=False)


def test_a_python_int_that_has_met_a_narrow_integer_does_not_wrap():
    def kernel(a):
        best = 0
        for i in range(len(a)):
            if a[i] > best:
                best = a[i]
            elif a[i] == 0:
                best = 1000
        return int(best) + 200

    agrees(kernel, (np.array([1, 200], np.uint8),), (np.array([1, 0, 200], np.uint8),))


def test_a_sum_of_narrow_integers_needs_no_checks():
    @compiled
    def kernel(a):
        total = 0
        for i in range(len(a)):
            if a[i] > 0:
                total += a[i]
        return total

    assert "OverflowError" not in kernel.ir(np.zeros(8, np.int32))


def test_a_variable_that_is_no_longer_needed_may_have_any_type():
    def kernel(a, c):
        if c:
            t = a[1:]
            result = t[0]
        else:
            t = (1, 2)
            result = a[t[1]]
        return result

    agrees(kernel, (np.arange(3.0), True), (np.arange(3.0), False))


def test_tuples_unpack_swap_compare_and_pass_through_loops():
    def kernel(n, k):
        pair = (0, 1.0)
        a, b = 0, 1
        for _ in range(n):
            a, b = b, a + b
            pair = (pair[0] + 1, pair[1] / 2)
        (c, d), e = pair, (a, *pair)[::-1]
        return c, d, e, (3, 5, 8)[k], (a, b) < (3, k), (a, b) == (3, 5), k in (1, 2), len(e + e)

    agrees(kernel, *[(n, k) for n in (0, 4) for k in (-4, -3, 1, 2, 3, 6)])


def test_iteration():
    def kernel(a, b):
        total = 0.0
        for i, (x, y) in enumerate(zip(a, b), 1):  # noqa: B905
            total = total * 2 + i * x[0] * y
        for row in reversed(a):
            for x in row:
                total = total / 2 + x
        for i in reversed(range(len(b))):
            total = total / 2 + i
        for dx, weight in ((0, 0.5), (1, 2), (2, 3)):
            if dx >= len(b):
                break
            total += b[dx] * weight
        return total, sum(b), min(b), max(b), any(b), all(b)

    a = np.arange(6.0).reshape(3, 2)
    agrees(kernel, (a, np.array([2.0, 0.0])), (a, np.arange(1.0, 6)), (a, np.zeros(0)))


class Unstable(ArithmeticError):
    pass


def test_raise_and_assert_keep_their_class_and_message():
    @compiled
    def kernel(x):
        if x == 1:
            raise ValueError("a {literal} message")
        if x == 2:
            raise Unstable(f"x is {x}, half is {x / 2:.2f}, {x > 0}")
        if x == 3:
            raise KeyError
        assert x != 4, f"got {x}"
        return x

    for x, cls, message in [
        (1, ValueError, "a {literal} message"),
        (2, Unstable, "x is 2, half is 1.00, True"),
        (3, KeyError, ""),
    ]:
        with pytest.raises(cls) as caught:
            kernel(x)
        assert str(caught.value) == message
    with pytest.raises(AssertionError, match="got 4"):
        kernel(4)
    assert kernel(5) == 5
