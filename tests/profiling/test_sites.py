"""What a profile says of each quantization, against Fractions."""

import math
import random
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
import pytest
from support import fixed_oracle as oracle
from support.export_kernels import fir

import lanewise as lw

Q15, Acc = lw.Q(1, 15), lw.Q(10, 30)
Phase = lw.UQ(0, 16, overflow="wrap")


def expected(values, fmt, frac_bits=None):
    """Count, least, greatest, overflows and the first one's position."""
    drops_bits = frac_bits is not None and frac_bits > fmt.frac_bits
    rounded = [oracle.rounded(Fraction(v) * Fraction(2) ** fmt.frac_bits, fmt.rounding, drops_bits) for v in values]
    over = [at for at, value in enumerate(values) if oracle.quantize(value, fmt, frac_bits) != rounded[at]]
    return len(values), float(min(values)), float(max(values)), len(over), over[0] if over else None


def found(site):
    return site.count, site.min, site.max, site.overflows, site.first_overflow


def test_a_filter_has_a_site_for_each_quantization():
    x, taps = Q15.array(np.sin(np.arange(300) ** 2 / 900)), Q15.array([0.25, 0.5, 0.5, -0.125])
    partial = np.cumsum([[oracle.exact(x[i + k] * taps[k]) for k in range(4)] for i in range(297)], axis=1)
    start, sums, store = sites = fir.profile(x, taps).sites
    assert [(site.line - start.line, site.format) for site in sites] == [(0, Acc), (2, Acc), (3, Q15)]
    assert found(start) == (297, 0, 0, 0, None)
    assert found(sums) == expected(partial.ravel(), Acc)
    assert found(store) == expected(partial[:, -1], Q15, 30)
    assert (store.saturations, store.wraps) == (store.overflows, 0) and store.overflows and store.first_overflow


@lw.jit
def store(x, y):
    for i in range(len(x)):
        y[i] = x[i]


@pytest.mark.parametrize("seed", range(4))
def test_a_store_in_any_mode(seed):
    rng = random.Random(seed)
    target = oracle.random_format(rng, (3, 8, 16, 24, 33, 64), [oracle.OVERFLOWS[seed]])
    source = lw.Q(target.int_bits + 2, target.frac_bits + rng.randint(1, 9))
    low, high = oracle.raw_range(source)
    x = source.from_raw([rng.randint(low, high) >> rng.randint(0, 5) for _ in range(150)])
    y = target.zeros(len(x))
    (site,) = store.profile(x, y).sites
    assert found(site) == expected([oracle.exact(each) for each in x], target, source.frac_bits)
    assert np.array_equal(y, x.astype(target))


def test_a_value_overflows_only_if_it_does_so_once_rounded():
    values = np.array([-1 - 2.0**-17, 1 - 2.0**-15, 1 - 2.0**-17, -1 - 2.0**-15])
    (site,) = store.profile(values, Q15.zeros(4)).sites
    assert found(site) == expected(values, Q15) == (4, values[3], values[2], 2, 2)


def test_an_infinity_saturates_and_has_no_number_of_bits():
    profile = store.profile(np.array([0.5, -math.inf]), Q15.zeros(2))
    assert found(profile.sites[0]) == (2, -math.inf, 0.5, 1, 1)
    assert [(each.basis, each.proposed) for each in profile.propose()] == [("unknown", Q15)]


def test_shifts_quotients_and_whole_arrays_are_sites_but_exact_sums_are_not():
    @lw.jit
    def kernel(x, y):
        doubled = x[0] << 1
        quotient = lw.divide(x[1], x[2], Q15)
        y[:] = x * 3
        return doubled, quotient, x.sum()

    sites = kernel.profile(Q15.array([0.75, 0.25, -0.125]), Q15.zeros(3)).sites
    assert list(map(found, sites)) == [(1, 1.5, 1.5, 1, 0), (1, -2, -2, 1, 0), (3, -0.375, 2.25, 1, 0)]


@dataclass
class Oscillator:
    step: lw.Fixed
    phase: lw.Fixed = Phase(0)

    @lw.jit
    def run(self, out):
        for i in range(len(out)):
            self.phase += self.step
            out[i] = self.phase


def test_wrapping_is_told_apart_from_saturation_and_state_is_kept():
    oscillator, out = Oscillator(Phase(0.375)), lw.Q(0, 15).zeros(10)
    first, second = (oscillator.run.profile(out) for _ in range(2))
    phase, narrow = first.sites
    assert (phase.wraps, phase.saturations, phase.first_overflow) == (3, 0, 2)
    assert (narrow.wraps, narrow.saturations, narrow.first_overflow) == (0, 5, 1)
    assert oscillator.phase == 0.5 and first.source.name == "Oscillator.run"
    assert found((first + second).sites[0]) == (20, 0.375, 1.25, 7, 0)
    assert "3 wraps, the first at 2" in repr(first) and "5 saturations" in repr(first)


def test_both_parts_of_a_complex_value_count():
    iq = lw.Complex(Q15)
    (site,) = store.profile(lw.Complex(Acc).array([0.5, 0.25 - 3j, 2 + 2j]), iq.zeros(3)).sites
    assert (site.format, *found(site)) == (Q15, 6, -3, 2, 3, 1)


def test_proposals_say_what_they_rest_on():
    product, total = lw.Q(8, 20), lw.Q(12, 15)

    @lw.jit
    def kernel(x, step):
        acc, phase = total(0), Phase(0)
        for v in x:
            acc += product(v * v)
            phase += step
        return acc, phase

    arguments = Q15.array([-1] * 5), Phase(0.375)
    profile = kernel.profile(*arguments)
    proposals = {each.format: (each.proposed, each.basis) for each in profile.propose()}
    assert proposals == {total: (lw.Q(4, 15), "observed"), Phase: (Phase, "wraps"), product: (lw.Q(2, 20), "proved")}
    assert profile.propose(headroom=2).formats == {total: lw.Q(6, 15), Phase: Phase, product: lw.Q(2, 20)}
    assert lw.with_formats(kernel, profile.propose().formats)(*arguments) == kernel(*arguments)
    with pytest.raises(ValueError, match="headroom"):
        profile.propose(-1)


def test_no_number_of_bits_is_enough_where_a_sign_is_lacking():
    for values, proposed in (([0.25, 0.75], lw.UQ(0, 8)), ([-0.25, 0.75], lw.Q(1, 8))):
        (proposal,) = store.profile(Q15.array(values), lw.UQ(4, 8).zeros(2)).propose(headroom=0)
        assert (proposal.proposed, proposal.basis, proposal.proved_bits) == (proposed, "observed", None)
