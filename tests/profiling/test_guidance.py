"""`lw.jit(profile=...)`: it changes the code, and never the answer."""

import pickle

import numpy as np
import pytest
from support.generator.comparison import define
from support.oracle import agrees

import lanewise as lw

PEAKS = """
def decay(level):
    return level * 0.999
def kernel(x, out):
    level = 0.0
    for i in range(len(x)):
        level = decay(level)
        if x[i] > 4:
            level = (level + x[i]) * 0.5
        out[i] = level
"""
CALM, WILD = np.zeros(20_000), np.random.default_rng(0).uniform(0, 8, 20_000)


@pytest.fixture(scope="module")
def calm():
    return lw.jit(define(PEAKS)).profile(CALM, np.zeros_like(CALM))


def test_a_skewed_branch_stays_a_branch(calm):
    plain, guided = lw.jit(define(PEAKS)), lw.jit(profile=calm)(define(PEAKS))
    assert "select" in plain.ir(CALM, WILD) and "select" not in guided.ir(CALM, WILD)
    assert "guided by a profile" in str(guided.explain(CALM, WILD))
    agrees(guided, (WILD, np.zeros_like(WILD)), (WILD, np.zeros(100)))


def test_short_loops_get_narrower_vectors():
    def add_rows(table, counts):
        for i in range(len(counts)):
            for j in range(counts[i]):
                table[i, j] += 1

    table, kernel = np.zeros((50, 1000), np.float32), lw.jit(add_rows)
    lanes = []
    for count in (2, 1000):
        guided = lw.jit(add_rows, profile=kernel.profile(table, np.full(50, count)))
        lanes.append(guided.explain(table, np.full(50, 0)).loops[1].lanes)
        agrees(guided, (table, np.arange(50)), (table, np.arange(50) * 30))
    assert lanes[0] < lanes[1]


def test_sums_keep_their_order_whatever_the_profile():
    def total(x, rows):
        result = np.float32(0)
        for i in range(rows):
            for j in range(len(x)):
                result += x[j] * x[j]
        return result

    x = WILD.astype(np.float32)
    for fastmath in (False, True):
        plain = lw.jit(total, fastmath=fastmath)
        guided = lw.jit(total, fastmath=fastmath, profile=plain.profile(x[:2], 500))
        assert guided(x, 3) == plain(x, 3)
    assert "the profile is not used" in str(guided.explain(x, 3))


def test_a_saved_profile_outlives_comments_and_a_new_name(calm, tmp_path):
    calm.save(tmp_path / "calm.json")
    edited = PEAKS.replace("    level = 0.0", '    """Holds peaks."""\n\n    level = (0.0)  # at rest')
    renamed = define(edited.replace("def kernel", "def hold") + "kernel = hold\n")
    guided = lw.jit(renamed, profile=tmp_path / "calm.json")
    assert "select" not in guided.ir(CALM, WILD)
    assert pickle.loads(pickle.dumps(guided.options)) == guided.options


def test_a_profile_of_other_source_is_refused_by_name(calm):
    def other(x):
        return x

    with pytest.raises(ValueError, match="made from kernel, not from other"):
        lw.jit(other, profile=calm)
    with pytest.raises(ValueError, match="kernel has changed since it was profiled"):
        lw.jit(define(PEAKS.replace("> 4", "> 5")), profile=calm)
    with pytest.raises(ValueError, match="decay has changed since it was profiled"):
        lw.jit(define(PEAKS.replace("0.999", "0.99")), profile=calm)(CALM, WILD.copy())
    with pytest.raises(TypeError, match="not a bool"):
        lw.jit(other, profile=True)
