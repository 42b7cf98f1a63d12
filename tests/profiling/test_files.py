"""Saved profiles."""

import json
import math
import pickle
from pathlib import Path

import numpy as np
import pytest

import lanewise as lw

# Never write this file again: every later release must read it as it is.
STORED = Path(__file__).with_name("version_1.json")
Q15, Phase = lw.Q(1, 15), lw.UQ(0, 8, "floor", "wrap")


def limited(v):
    return v if v > -2 else -math.inf


@lw.jit
def modulate(x, step):
    y, phase = Q15.zeros(len(x)), Phase(0)
    for i in range(len(x)):
        phase += step
        if x[i] != 0 and phase < 0.75:
            y[i] = limited(x[i])
        elif i > 100:
            y[i] = phase
    return y


ARGUMENTS = np.array([0.5, 0, 1.5, -3, 0.25, 1]), Phase(0.375)


def test_version_1_still_reads_and_still_guides():
    profile = lw.Profile.load(STORED)
    assert [(each.function, each.count, each.true_count) for each in profile.branches] == [
        ("modulate", 6, 4),
        ("modulate", 2, 0),
        ("limited", 4, 3),
    ]
    assert [(each.format, each.min, each.max, each.overflows, each.first_overflow) for each in profile.sites] == [
        (Phase, 0, 0, 0, None),
        (Phase, 0.375, 1.25, 2, 2),
        (Q15, -math.inf, 1.5, 3, 1),
        (Q15, None, None, 0, None),
    ]
    assert np.array_equal(lw.jit(modulate, profile=profile)(*ARGUMENTS), modulate.py_func(*ARGUMENTS))
    assert [each.count for each in (profile + modulate.profile(*ARGUMENTS)).branches] == [12, 4, 8]


def test_a_profile_comes_back_as_it_was_saved_or_pickled(tmp_path):
    profile = modulate.profile(*ARGUMENTS)
    profile.save(str(tmp_path / "p.json"))
    json.loads((tmp_path / "p.json").read_text(), parse_constant=pytest.fail)  # strict JSON has no Infinity
    for copy in (lw.Profile.load(tmp_path / "p.json"), pickle.loads(pickle.dumps(profile))):
        assert copy == profile and repr(copy) == repr(profile)


def load(tmp_path, content):
    (tmp_path / "p.json").write_bytes(content if isinstance(content, bytes) else content.encode())
    return lw.Profile.load(tmp_path / "p.json")


def test_a_file_that_another_tool_has_saved_reads_the_same(tmp_path):
    text = STORED.read_text()
    as_doubles = json.dumps(json.loads(text, parse_int=float) | {"note": "é"}, sort_keys=True)
    for content in (text.replace("\n", "\r\n").encode("utf-8-sig"), text.encode("utf-16"), as_doubles):
        assert load(tmp_path, content) == lw.Profile.load(STORED)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"version": 1', '"version": 2', "is a profile of version 2, and this lanewise reads up to 1; upgrade it"),
        ("lanewise-profile", "other", "is not a lanewise profile"),
        ("]\n}", "", "it isn't JSON"),
        ('"runs": 1,', "", "damaged profile: runs should be a whole number from 1 up, but is missing"),
        ('"true": 4', '"true": 7', r"functions\[0\].conditions\[\d\].true should be a whole number from 0 to 6, not 7"),
        ('"floor"', '"down"', r"sites\[0\].format.rounding should be one of .*, not \"down\""),
        ('"max": 1.5', '"max": NaN', r"sites\[2\].max should be a number, not NaN"),
        ('"max": 1.25', '"max": -1', r"sites\[1\].max should be at least min, not -1"),
        ('"iso": ""', '"iso": "Bogus"', r"format.iso should be .*, not \"Bogus\""),
        ('"frac_bits": 8', '"frac_bits": 1000000000000', "frac_bits should be a whole number"),
    ],
)
def test_a_damaged_or_newer_file_gets_a_clear_message(tmp_path, old, new, message):
    assert old in STORED.read_text()
    with pytest.raises(ValueError, match=rf"p\.json .*{message}"):
        load(tmp_path, STORED.read_text().replace(old, new))
