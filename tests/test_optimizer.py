"""The whole pipeline, on random functions."""

import pytest
from support.random_ir import behaviour, random_function

from lanewise.optimizer import optimize


@pytest.mark.parametrize("first", range(0, 150, 50))
def test_random_functions_behave_as_before(first):
    defined = 0
    for seed in range(first, first + 50):
        function = random_function(seed)
        before = {run: outcome for run in range(seed, seed + 4) if (outcome := behaviour(function, run))}
        optimize(function, vectorize=lambda _: False, check=True)
        assert {run: behaviour(function, run) for run in before} == before, f"seed {seed}"
        defined += len(before)
    assert defined > 150
