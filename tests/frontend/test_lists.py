"""Lists, comprehensions and generator expressions."""

import heapq
import os
import sys

import numpy as np
import pytest
from support.oracle import agrees, compiled, refusal

import lanewise as lw

WEIGHTS = [1.0, 2.0]


def shuffled(count, dtype=np.int64):
    return np.random.default_rng(count).integers(0, 20, count).astype(dtype)


ARRAYS = [(shuffled(count),) for count in (0, 1, 7, 100)]


@pytest.mark.parametrize("dtype", [np.bool_, np.uint8, np.float32, np.complex128])
def test_building_a_list(dtype):
    def kernel(a):
        kept = []
        for x in a:
            if x:
                kept.append(x)
        return kept, len(kept), kept[-1], np.array(kept)

    agrees(kernel, *[(shuffled(count, dtype),) for count in (0, 5, 300)])


def test_methods():
    def kernel(a, k):
        items = list(a)
        items.extend(items)
        items.insert(k, a.sum())
        items += [a.sum() + 1]
        items.reverse()
        items.remove(a.sum())
        popped = items.pop(k), items.pop()
        other = items.copy()
        other.clear()
        return items, other, popped, items.count(3), 3 in items, items[1:-1:2], items + other, items == items[:]

    agrees(kernel, *[(a, k) for (a,) in ARRAYS for k in (0, 2, -3, 500)])
    agrees(lambda a: list(a).index(3), *ARRAYS)


def test_a_display_that_changes():
    def kernel(n, k):
        counts, pair = [0] * n, [1, 2]
        alias = pair
        for i in range(n):
            counts[i * k % n] += i
        alias[k] = 7
        alias += [n]
        return counts, pair, pair * 2

    agrees(kernel, (0, 0), (10, 1), (10, -2), (10, 2), (-1, 0))


def test_a_display_that_is_only_read_needs_no_memory():
    def kernel(k):
        primes = [2, 3, 5] + [7]  # noqa: RUF005
        return primes[k] + sum([p * p for p in primes])

    agrees(kernel, (1,), (4,))
    assert "allocate" not in compiled(kernel).ir(1)


def test_lists_that_swap_and_grow_while_a_loop_runs_over_them():
    def kernel(n):
        order, frontier = [1], [1]
        for index, node in enumerate(order):
            if index + node < n:
                order.append(2 * node)
        while frontier:
            following = []
            for node in frontier:
                if node < n:
                    following.append(2 * node)
                    following.append(2 * node + 1)
            order.append(len(following))
            frontier = following
        return order

    agrees(kernel, (0,), (700,))


def test_a_list_may_be_read_before_its_first_append():
    def kernel(a):
        runs = []
        for x in a:
            if runs and runs[-1][0] == x:
                runs[-1] = (x, runs[-1][1] + 1)
            else:
                runs.append((x, 1))
        return runs

    agrees(kernel, *ARRAYS)
    agrees(lambda: [].pop(), ())


def test_items_meet_in_one_type():
    def kernel(x):
        items = [0]
        first = items[0]
        items.append(x)
        return items, first

    assert repr(compiled(kernel)(1.5)) == "([0.0, 1.5], 0.0)"


def test_a_helper_makes_a_list_of_each_callers_type():
    def listed(x):
        items = []
        items.append(x)
        return items

    agrees(lambda x: (listed(x), listed(x / 2)), (3,))


def test_comprehensions():
    def kernel(a, n):
        x = -1
        pairs = [(i, x) for i in range(n) if i % 2 for x in a if x > i]
        differences = [i - x for i, x in zip(range(n), a, strict=False)]
        return x, pairs, [x * n for x in a], differences, np.array([i / 2 for i in range(n)])

    agrees(kernel, *[(a, n) for (a,) in ARRAYS for n in (0, 6)])
    agrees(lambda a: np.array([[a[i] * j for j in range(3)] for i in range(2)]), *ARRAYS)
    agrees(lambda a: tuple(x.sum() for x in (a, a * 0.5)), *ARRAYS)


def test_a_comprehension_of_known_length_vectorizes():
    assert compiled(lambda a: [x * 2 for x in a]).explain(np.zeros(9)).loops[0].vectorized


def test_generators():
    def kernel(a):
        yes_no = any(x > 15 for x in a), all(x > 0 for x in a)
        return yes_no, sum((x for x in a), np.int64(1)), min(-x for x in a), max(x for x in a if x % 2)

    agrees(kernel, *ARRAYS)
    agrees(lambda a: any(a[i] >= 0 for i in range(1000)), *ARRAYS)


def test_sorting_and_heaps():
    def kernel(a):
        heap = [(x, i) for i, x in enumerate(a)]
        heapq.heapify(heap)
        heapq.heappush(heap, (np.int64(9), -1))
        taken = heapq.heappushpop(heap, (np.int64(5), -2)), heapq.heappop(heap)
        return heap, taken, sorted(a), sorted(heap, key=lambda pair: pair[0] % 3, reverse=True)

    agrees(kernel, *ARRAYS)


def test_a_long_list_of_python_numbers_is_sorted():
    agrees(lambda n: sorted([k * 37 % 101 for k in range(n)], key=lambda k: k % 7), (17,), (100,))


def test_a_display_can_be_sliced_at_run_time():
    agrees(lambda n: [2, 3, 5, 7][1:n], (3,), (-9,))


def test_a_comprehension_of_rows_makes_a_matrix():
    def kernel(a, step):
        table = np.array([[i * x for x in a[: len(a) - step * i]] for i in range(len(a))])
        return table, np.array([a + x for x in a if x], np.float32)

    agrees(kernel, *[(np.arange(5, dtype=np.int16), step) for step in (0, 1)])
    agrees(lambda n: np.asarray([[i * j for j in range(n)] for i in range(n)], np.uint8), (16,), (17,))


def test_numpy_takes_a_list_as_an_array():
    def kernel(a):
        odd = [i for i in range(len(a)) if a[i] % 2]
        a[: len(odd)] = odd
        return a[odd], np.sum(odd), np.sqrt(odd), np.array([(i, 2) for i in odd]), np.array(odd * 1, np.int8)

    agrees(kernel, (shuffled(50),), (shuffled(300),))


def test_a_list_argument_is_brought_up_to_date():
    def kernel(items, x, k):
        items.append(x)
        items[k] = x
        return sum(items)

    agrees(kernel, ([1, 1 << 40], 5, 0), ([1, 2], 5, 9), ([], 5, 0), ([], 0.5, 0), ([np.float32(1)], np.float32(2), 1))
    agrees(lambda pairs: pairs.pop(0), ([(1, True, 2j), (3, False, 4j)],), ([],))


def test_a_list_keeps_its_identity():
    def kernel(first, second):
        first.append(1)
        fresh = [len(second)]
        return second, fresh, fresh

    items = [0]
    same, fresh, again = compiled(kernel)(items, items)
    assert (items, fresh) == ([0, 1], [2])
    assert same is items
    assert fresh is again
    assert [sys.getrefcount(each) for each in (items, fresh)] == [5, 5]


def test_a_captured_list_is_read_afresh(monkeypatch):
    kernel = compiled(lambda: sum(WEIGHTS))
    monkeypatch.setitem(globals(), "WEIGHTS", [1.0])
    assert kernel() == 1
    WEIGHTS.append(4.0)
    assert kernel() == 5


def test_lists_survive_while_other_memory_is_freed():
    def kernel(given, n):
        made = []
        for i in range(n):
            dropped = [i] * 40
            made.append(int(np.full(40, i).sum()) + dropped[-1])
            given.append(made[i // 2])
        return made

    agrees(kernel, ([7], 500))


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_lists_that_a_loop_drops_are_freed():
    @lw.jit(cache=False)
    def kernel(n):
        total = 0
        for i in range(n):
            total += len([k for k in range(1000) if k != i])
        return total

    def resident():
        with open("/proc/self/statm") as file:
            return int(file.read().split()[1]) * os.sysconf("SC_PAGE_SIZE")

    kernel(10)
    before = resident()
    kernel(20_000)
    assert resident() - before < 16 << 20


def test_appending_keeps_a_prange_loop_in_order():
    def kernel(n):
        shared, sizes = [], np.zeros(n)
        for i in lw.prange(n):
            shared.append(i)
        for i in lw.prange(n):
            sizes[i] = len([k for k in range(i % 50) if k % 3])
        return shared, sizes

    agrees(kernel, (5000,))
    assert [loop.parallel for loop in compiled(kernel).explain(1).loops[:2]] == [False, True]


@pytest.mark.parametrize(
    ("kernel", "argument", "cause"),
    [
        (lambda a: [row for row in a], np.eye(2), "lists hold numbers"),  # noqa: C416
        (lambda items: len(items), [1, 2.5], "mixes int and float"),
        (lambda items: items.append(0.5), [1], "can't hold float"),
        (lambda a: np.array(x for x in a), np.ones(2), "generator"),
    ],
)
def test_refusals(kernel, argument, cause):
    assert cause in refusal(kernel, argument).cause
