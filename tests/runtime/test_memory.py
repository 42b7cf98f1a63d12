"""Who owns a result's memory, and that nothing leaks."""

import sys
import weakref

import numpy as np
import pytest

import lanewise as lw


@lw.jit
def views(a):
    fresh = np.zeros(8)
    part = np.ones(8)
    return a, a[1::2], fresh, fresh, fresh[::-1], part[2:5], a[100:]


def test_results_have_the_owners_that_numpy_would_give_them():
    a = np.arange(6.0)
    results = views(a)
    for actual, expected in zip(results, views.py_func(a), strict=True):
        assert type(actual) is np.ndarray
        np.testing.assert_array_equal(actual, expected, strict=True)
    argument, odd, fresh, again, backwards, part, _ = results
    assert argument is a and odd.base is a
    assert fresh is again and fresh.flags.owndata and fresh.base is None and backwards.base is fresh
    assert part.base.flags.owndata


def test_a_view_keeps_its_memory_alive():
    argument = np.arange(6.0)
    alive = weakref.ref(argument)
    results = views(argument)
    odd, part = results[1], results[5]
    del results, argument
    views(np.zeros(6))
    assert (odd.tolist(), part.tolist()) == ([1, 3, 5], [1, 1, 1])
    del odd
    assert alive() is None


def test_a_view_of_a_read_only_argument_is_read_only():
    a = np.arange(6.0)
    a.flags.writeable = False
    assert [result.flags.writeable for result in views(a)[:3]] == [False, False, True]


def test_a_result_can_be_resized():
    fresh = views(np.zeros(2))[2]
    fresh[:] = 7
    fresh.resize(10_000, refcheck=False)
    assert fresh[:9].tolist() == [7] * 8 + [0]


def test_calls_leave_reference_counts_alone():
    a = np.arange(6.0)
    views(a)
    before = sys.getrefcount(a), sys.getrefcount(a.dtype)
    for _ in range(100):
        views(a)
    assert (sys.getrefcount(a), sys.getrefcount(a.dtype)) == before


def test_arrays_that_a_loop_carries_survive_its_allocations():
    @lw.jit
    def fibonacci(n):
        first = np.ones(4)
        older, newer = first[1:], np.ones(3)
        for _ in range(n):
            scratch = np.full(3, -1.0)
            following = np.empty(3)
            for i in range(3):
                following[i] = older[i] + newer[i] + scratch[i] + first[i]
            older, newer = newer, following[::-1]
        return older, newer

    np.testing.assert_array_equal(fibonacci(20), fibonacci.py_func(20))


def test_too_large_an_allocation_is_a_memory_error():
    with pytest.raises(MemoryError):
        lw.jit(lambda n: np.ones(n))(2**45)


def test_memory_stays_flat(script):
    grown = script(
        """
        import resource

        @lw.jit
        def churn(trips, index):
            kept = np.ones(50_000)
            for _ in range(trips):
                following = np.ones(50_000)
                following[0] += kept[0]
                kept = following
            kept[index] = 0
            return kept[1:]

        def peak():
            return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss

        churn(3, 0)
        before = peak()
        churn(500, 0)
        for _ in range(300):
            churn(1, 0)
            try:
                churn(1, 10**6)
            except IndexError:
                pass
        print(peak() / before)
        """
    )
    assert float(grown) < 1.1  # any of the three leaks would be over 100 MB


def test_making_and_dropping_kernels_keeps_memory_flat(script):
    grown = script(
        """
        import resource

        def peak_after(count):
            for _ in range(count):
                assert lw.jit(lambda x: x + 1)(1) == 2
            return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss

        before = peak_after(150)
        print(peak_after(600) / before)
        """
    )
    assert float(grown) < 1.02  # 10 KB each would be over 4%


def test_a_dropped_kernel_unloads_its_code_but_not_its_results():
    kernel = lw.jit(lambda n: np.ones(n))
    result = kernel(n=3)
    code = weakref.ref(kernel._dispatcher._chain[0]._library._tracker)
    del kernel
    assert code() is None
    assert result.tolist() == [1, 1, 1]
