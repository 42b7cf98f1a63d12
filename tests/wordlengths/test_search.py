"""The search for word lengths, here and in other processes."""

import itertools
import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import lanewise as lw

Adc, Product, Total = lw.Q(1, 11), lw.Q(1, 12), lw.Q(4, 11)
X = Adc.array(np.random.default_rng(0).uniform(-1, 1, 24))


def leaky(x):
    """Undecorated, so that a trial needs no compile."""
    total, out = Total(0), []
    for v in x:
        total = Total(total * 0.75 + Product(v * 0.6875))
        out.append(total)
    return out


def search(**options):
    return lw.search_formats(leaky, X, **{"formats": [Product, Total], "at_least": 35, "progress": False} | options)


def test_the_answer_is_good_enough_and_as_small_as_any():
    found, ideal = search(), lw.run_with_floats(leaky, X)

    def quality(formats):
        return lw.sqnr(lw.with_formats(leaky, formats)(X), ideal)

    candidates = [{Product: lw.Q(1, p), Total: lw.Q(4, t)} for p, t in itertools.product(range(3, 13), range(3, 12))]
    least = min(sum(each.width for each in formats.values()) for formats in candidates if quality(formats) >= 35)
    assert found.quality == quality(found.formats) >= 35
    assert (found.bits_before, found.bits) == (28, least) and found.trials < 20
    assert "Product  Q(1, 12)" in repr(found) and f"28 -> {least} bits" in repr(found)


def test_threads_give_the_same_answer_and_a_bar_shows_the_trials(capsys):
    with ThreadPoolExecutor(3) as pool:
        found = search(executor=pool, progress=True)
    assert f"{found.trials}/{found.trials} trials" in capsys.readouterr().err
    assert found == search()


def test_a_measure_of_the_users_own_and_a_start_from_proposals():
    ideal = np.array(lw.run_with_floats(leaky, X))
    found = search(
        formats={Total: lw.Q(3, 11)}, quality=lambda out: -max(abs(ideal - [*map(float, out)])), at_least=-0.1
    )
    assert found.formats[Total].int_bits == 3 and found.formats[Total].frac_bits < 6 and -0.1 <= found.quality < 0


def test_a_width_at_which_the_model_fails_is_too_narrow():
    found = lw.search_formats(
        lambda: Product(0.5).bits(6).raw, formats=[Product], quality=abs, at_least=0, progress=False
    )
    assert found.bits == 7


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"at_least": 200}, "before any bit is cut, short of 200"),
        ({"formats": [lw.Q(7, 7)]}, r"doesn't reach Q\(7, 7\)"),
        ({"formats": []}, "is empty"),
    ],
)
def test_a_search_that_cannot_work_says_why(options, message):
    with pytest.raises(ValueError, match=message):
        search(**options)


def test_a_worker_that_cannot_run_the_model_is_no_narrow_format():
    class Broken(ThreadPoolExecutor):
        def submit(self, *call):
            broken.append(True)
            return super().submit(*call)

    def model():
        if broken:
            raise ValueError("no licence here")
        return Total(0.3)

    broken = []
    with Broken() as pool, pytest.raises(ValueError, match="no licence"):
        lw.search_formats(model, formats=[Total], at_least=10, executor=pool, progress=False)


CELLS = (
    "import numpy as np, lanewise as lw\nfrom dataclasses import dataclass\nLevel = lw.Q(2, 6)",
    "def mixed(old, new):\n    return old * 0.75 + new * 0.25",
    """
@dataclass
class Smoother:
    level: lw.Fixed = Level(0)

    def push(self, v):
        self.level = Level(mixed(self.level, v))
        return self.level
""",
    """
@lw.jit
def smooth(smoother, x):
    y = Level.zeros(len(x))
    for i in range(len(x)):
        y[i] = smoother.push(x[i])
    return y
""",
    """
from distributed import Client

x = lw.Q(1, 7).array(np.sin(np.arange(200) / 9))
options = dict(formats=[Level], at_least=25, progress=False)
with Client(n_workers=1, threads_per_worker=2, host="127.0.0.1", dashboard_address=None) as client:
    there = client.submit(smooth, Smoother(), x).result()
    found = lw.search_formats(lambda: smooth(Smoother(), x), executor=client.get_executor(), **options)
assert there.format is Level and np.array_equal(there, smooth.py_func(Smoother(), x))
assert found == lw.search_formats(smooth, Smoother(), x, **options)
print("found", found.formats[Level])
""",
)
NOTEBOOK = """
import json, sys
from IPython.core.interactiveshell import InteractiveShell

for cell in json.load(sys.stdin):
    InteractiveShell.instance().run_cell(cell, store_history=True).raise_error()
"""


def test_a_notebooks_model_runs_on_a_dask_cluster_with_the_same_answer(tmp_path, monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    monkeypatch.setenv("DASK_TEMPORARY_DIRECTORY", str(tmp_path))
    command = [sys.executable, "-c", NOTEBOOK]
    done = subprocess.run(command, input=json.dumps(CELLS), capture_output=True, text=True, timeout=300, cwd=tmp_path)
    assert done.returncode == 0 and "found Q(2, 4)" in done.stdout, done.stdout + done.stderr
