import math
import operator
import pickle
import random
from fractions import Fraction

import numpy as np
import pytest

from lanewise.numeric.probability import Probability

ONE = 2**31
LARGEST = 2**64 - 1


def exact(probability):
    return Fraction(probability.raw, ONE)


def nearest(value):
    return min(max(math.floor(value * ONE + Fraction(1, 2)), 0), ONE)


def samples(count):
    rng = random.Random(31)
    raws = [0, 1, ONE // 2, ONE - 1, ONE] + [rng.getrandbits(rng.randint(1, 31)) for _ in range(count)]
    return [Probability.from_raw(raw) for raw in raws]


def test_a_ratio_of_any_size_rounds_to_nearest():
    rng = random.Random(1)
    for _ in range(2000):
        whole = rng.getrandbits(rng.randint(1, 90)) + 1
        part = rng.randint(0, whole)
        assert Probability(part, whole).raw == nearest(Fraction(part, whole))


def test_floats_fractions_and_numpy_numbers_are_accepted():
    assert Probability(0.25) == Probability(np.float32(0.25)) == Probability(np.int8(1), np.uint64(4))
    assert Probability(Fraction(1, 3)) == Probability(1, 3)
    assert Probability(1, 2).scale(np.uint64(LARGEST)) == LARGEST // 2


def test_scaling_floors_and_saturates():
    for probability in samples(100):
        for count in (0, 1, 1000, 2**32, 2**63 + 12345, LARGEST):
            assert probability.scale(count) == math.floor(count * exact(probability))
            if probability:
                assert probability.scale_by_inverse(count) == min(math.floor(count / exact(probability)), LARGEST)
    assert Probability(0).scale_by_inverse(1) == LARGEST
    assert Probability(0).scale_by_inverse(0) == 0


@pytest.mark.parametrize("operation", [operator.add, operator.sub, operator.mul, operator.truediv])
def test_arithmetic_rounds_and_saturates(operation):
    for left in samples(30):
        for right in samples(30):
            if right or operation is not operator.truediv:
                assert operation(left, right).raw == nearest(operation(exact(left), exact(right)))


def test_arithmetic_with_a_count():
    assert 3 * Probability(1, 8) == Probability(1, 8) * 3 == Probability(3, 8)
    assert Probability(1, 2) * 3 == Probability(1)
    assert (Probability(1) / 3).raw == ONE // 3


def test_a_probability_and_its_complement_make_one():
    for probability in samples(20):
        assert probability.raw + probability.complement().raw == ONE


def test_normalizing_keeps_proportions():
    assert Probability.normalize([Probability(1, 8), Probability(3, 8)]) == (Probability(1, 4), Probability(3, 4))
    assert Probability.normalize([Probability(1)] * 3) == (Probability(1, 3),) * 3
    assert Probability.normalize([Probability(0)] * 2) == (Probability(1, 2),) * 2
    assert Probability.normalize([]) == ()


def test_text():
    assert str(Probability(1, 3)) == "0x2aaaaaab / 0x80000000 = 33.33%"
    assert str(Probability(1, 32)) == "0x04000000 / 0x80000000 = 3.12%"
    assert f"{Probability(1, 4):.0%}" == "25%"
    assert repr(Probability(2, 6)) == "Probability(1/3)"
    assert repr(Probability(1)) == "Probability(1)"
    assert repr(Probability.from_raw(5)) == "Probability.from_raw(0x00000005)"


def test_repr_and_pickle_give_the_value_back():
    for probability in samples(20) + [Probability(part, 997) for part in range(998)]:
        assert eval(repr(probability)) == probability
        assert pickle.loads(pickle.dumps(probability)) == probability


def test_order_and_hash():
    assert Probability(1, 3) < Probability(1, 2) <= Probability(0.5)
    assert len({Probability(1, 2), Probability(2, 4)}) == 1


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Probability(3, 2), "from 0 to 1"),
        (lambda: Probability(-1, 2), "from 0 to 1"),
        (lambda: Probability(math.nan), "from 0 to 1"),
        (lambda: Probability(0, 0), "positive denominator"),
        (lambda: Probability.from_raw(ONE + 1), "from 0 to 1"),
        (lambda: Probability(1, 2).scale(-1), "negative"),
    ],
)
def test_bad_input_names_the_cause(make, message):
    with pytest.raises(ValueError, match=message):
        make()


def test_it_compares_with_plain_numbers():
    half = Probability(1, 2)
    assert 0 < half <= 0.5 == half < 0.6
    assert hash(half) == hash(0.5)
    assert half != "half"
    assert not half >= float("nan")
