"""A profile counts what the undecorated function does."""

import copy
import inspect
import threading
from collections import Counter

import numpy as np
import pytest
from support.counting import profile_counts, python_counts
from support.generator.comparison import define

import lanewise as lw

DATA = np.random.default_rng(0).integers(-50, 100, 700)

BRANCHES = """
def kernel(a):
    total = 0
    for i in range(len(a)):
        if a[i] > 90:
            continue
        elif not a[i] < 0 and (i % 3 or 10 < a[i] <= 40):
            a[i] = 1 if a[i] & 1 else 2
        elif a[i] == -50 and i > 300:
            break
        else:
            total += int(a[i])
    else:
        total = -1
    if False:
        total = 0
    return total
"""
WHILES = """
def kernel(a):
    steps = 0
    for value in a[::7]:
        n = abs(int(value)) + 1
        while n != 1 and steps < 3000:
            n = 3 * n + 1 if n % 2 else n // 2
            steps += 1
    while True:
        steps -= 100
        if steps < 0:
            return steps
"""
HELPERS = """
def clip(v, limit):
    if v > limit:
        return limit
    return v
def depth(n):
    if n < 2:
        return 1
    return depth(n - 1) + depth(n - 2)
def kernel(a):
    def halved(v):
        return v // 2 if v > 0 else v
    total = 0
    for i, v in enumerate(a):
        total += clip(int(v), 20) + clip(halved(i), 300)
    if np.sum(a) > 0:
        total += depth(9)
    return total
"""
NESTS = """
def kernel(a):
    table = a.reshape(35, 20)
    found = 0
    for i, j in np.ndindex(table.shape):
        if table[i, j] > 50:
            found += 1
    for i in range(34, -1, -2):
        for j in range(i % 5):
            table[i, j] = 0
    for i in range(0):
        found = 0
    return found
"""
THREADS = """
def kernel(a):
    found = 0
    for i in lw.prange(1000 * len(a)):
        if a[i % len(a)] > i % 100:
            found += 1
    return found
"""


@pytest.mark.parametrize("source", [BRANCHES, WHILES, HELPERS, NESTS], ids=["branches", "whiles", "helpers", "nests"])
def test_counts_are_those_of_python(source):
    kernel = lw.jit(define(source))
    for data in (DATA, DATA[::-1].copy()):
        ours, theirs = data.copy(), data.copy()
        assert profile_counts(kernel.profile(ours)) == python_counts(source, [theirs])
        assert np.array_equal(ours, theirs)


def test_threads_lose_no_count():
    profile = lw.jit(define(THREADS)).profile(DATA)
    expected = np.sum(np.tile(DATA, 1000) > np.arange(700_000) % 100)
    assert [(each.count, each.true_count) for each in profile.branches] == [(700_000, expected)]


@lw.jit
def positives(a, start=0):
    count = 0
    for i in range(start, len(a)):
        if not a[i] <= 0:
            count += 1
    return count


def test_a_branch_has_its_line_its_count_and_how_often_its_condition_was_true():
    profile = positives.profile(np.array([1.0, -1, 2, 3]))
    (branch,), (loop,) = profile.branches, profile.loops
    lines, first = inspect.getsourcelines(positives.py_func)
    assert isinstance(profile, lw.Profile) and lines[branch.line - first].strip().startswith("if not")
    assert (branch.count, branch.taken, float(branch.taken)) == (4, lw.Probability(3, 4), 0.75)
    assert (loop.count, loop.trips, loop.mean_trips, loop.repeats) == (1, 4, 4, lw.Probability(4, 5))
    assert "75.0%" in repr(profile)


def test_what_was_never_reached_has_a_count_of_zero():
    (branch,) = positives.profile(np.zeros(0)).branches
    assert (branch.count, float(branch.taken)) == (0, 0)


def test_each_profile_is_of_its_own_run_alone():
    first = positives.profile(np.ones(5))
    with pytest.raises(IndexError):
        positives.profile(np.ones(5), start=-9)
    others = [positives.profile(np.ones(3, np.int8)), positives.profile(np.ones(7), start=1)]
    assert [each.branches[0].count for each in (first, *others)] == [5, 3, 6]


def test_threads_may_profile_one_kernel_at_once():
    wrong = []

    def work(size):
        data = np.ones(size)
        wrong.extend(size for _ in range(20) if positives.profile(data).loops[0].trips != size)

    threads = [threading.Thread(target=work, args=(size,)) for size in (100_000, 200_001, 3)]
    for each in threads:
        each.start()
    for each in threads:
        each.join()
    assert not wrong


def test_profiles_merge():
    kernel = lw.jit(define(BRANCHES))
    parts = np.array_split(DATA, 3)
    first, second, third = (kernel.profile(part.copy()) for part in parts)
    merged = first.merge(second, third)
    assert profile_counts(merged) == sum((python_counts(BRANCHES, [part.copy()]) for part in parts), Counter())
    assert merged == third + (first + second) == copy.deepcopy(merged) != first
    assert (merged.runs, first.runs) == (3, 1)
    with pytest.raises(ValueError, match="these are of kernel and positives"):
        first.merge(positives.profile(np.ones(1)))


def test_profiling_works_while_kernels_run_undecorated(monkeypatch):
    monkeypatch.setenv("LANEWISE_DISABLE_JIT", "1")
    assert lw.jit(positives.py_func).profile(np.ones(6)).branches[0].true_count == 6
