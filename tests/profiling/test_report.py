"""The HTML report, as Chromium shows it, and `lanewise explain`."""

import html
import json
import os
import re
import runpy
import subprocess

import numpy as np
import pytest

import lanewise as lw
from lanewise.commands.main import main

MARKUP = "</pre></svg><img src=x id=injected>&lt;{{ 7 * 7 }}"
MODEL = f'''
import lanewise as lw
Q15, Phase = lw.Q(1, 15), lw.UQ(0, 8, overflow="wrap")

@lw.jit
def scale(x, y):
    phase = Phase(0.5)
    phase += phase
    for i in range(len(x)):  # {MARKUP}
        if x[i] > 0:
            y[i] = x[i] * 4
    assert len(x), "{MARKUP} é"
'''
# The report allows no script, so this page holds it in a frame and looks in.
INSPECTOR = """<meta charset=utf-8><iframe width=1200 srcdoc="{}"></iframe><output></output><script>
onload = () => {{
  const page = frames[0].document, all = selector => [...page.querySelectorAll(selector)];
  const texts = selector => all(selector).map(each => each.textContent.trim().replace(/\\s+/g, " "));
  all("details").forEach(each => each.open = true);
  const fits = box => [...box.querySelectorAll("text")].every(
    text => text.getBoundingClientRect().right <= box.querySelector("rect").getBoundingClientRect().right);
  document.querySelector("output").textContent = JSON.stringify({{
    foreign: all("script, img, link, #injected").length + frames[0].performance.getEntriesByType("resource").length,
    broken_links: all("a").filter(link => !page.querySelector(link.getAttribute("href"))).length,
    misfits: all(".box").filter(box => !fits(box)).length + (page.body.scrollWidth > frames[0].innerWidth),
    lines: texts("#source .line"), verdicts: texts("#source .verdict"), edges: texts("#flow > .graph .edge text"),
    bits: all(".site").map(site => [...site.querySelectorAll("title")].map(each => each.textContent)),
    chosen: texts(".chosen"), passes: texts("#passes summary"), added: texts("ins"), assembly: texts("#assembly pre"),
  }});
}}</script>"""


@pytest.fixture
def model(tmp_path):
    path = tmp_path / "<b>model.py" if os.name == "posix" else tmp_path / "model.py"
    path.write_text(MODEL, encoding="utf-8")
    return path


def arguments():
    return lw.Q(1, 15).array(np.tile([0.4, -0.1, 0, -0.2], 250)), lw.Q(1, 15).zeros(1000)


def in_chromium(chromium, report, folder):
    (folder / "inspector.html").write_text(INSPECTOR.format(html.escape(report)), encoding="utf-8")
    flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"]
    flags += ["--disable-component-update", "--disable-sync", f"--user-data-dir={folder / 'chromium'}", "--dump-dom"]
    flags += ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    command = [chromium, *flags, (folder / "inspector.html").as_uri()]
    dom = subprocess.run(command, capture_output=True, encoding="utf-8", check=True, timeout=120).stdout
    return json.loads(html.unescape(re.search("<output>(.*)</output>", dom)[1]))


def test_chromium_shows_every_part_and_the_users_text_as_text(model, tool, tmp_path):
    kernel = runpy.run_path(model)["scale"]
    kernel.profile(*arguments()).save_html(tmp_path / "report.html")
    seen = in_chromium(tool("chromium"), (tmp_path / "report.html").read_text(encoding="utf-8"), tmp_path)
    assert (seen["foreign"], seen["broken_links"], seen["misfits"]) == (0, 0, 0)
    assert seen["lines"][-4:] == [
        f"1 9 for i in range(len(x)): # {MARKUP}1,000 trips",
        "1,000 10 if x[i] > 0:true 25.0%",
        "250 11 y[i] = x[i] * 4250 saturations, the first at 0",
        f'1 12 assert len(x), "{MARKUP} é"',
    ]
    (loop,) = kernel.explain(*arguments()).loops
    assert seen["verdicts"] == [f"vectorized, {loop.lanes} lanes: {loop.reason.replace('`', '')}"]
    assert seen["bits"][1][:2] == ["fraction: 8 bits", "wrapped: 1 bit"]
    assert seen["bits"][2] == ["fraction: 15 bits", "used: 1 bit", "saturated: 1 bit", "proved: 3 integer bits"]
    assert {"25.0%", "75.0%", "99.900%", "0.100%"} <= set(seen["edges"])
    assert len(seen["chosen"]) == 1
    assert seen["passes"][0].startswith("front end") and any(each.startswith("vectorize") for each in seen["passes"])
    assert any(f"<{loop.lanes} x i16>" in line for line in seen["added"])
    assert seen["assembly"] == [" ".join(kernel.asm(*arguments()).split())]


def test_a_notebook_gets_the_page_in_a_frame():
    @lw.jit
    def total(a):
        result = 0
        for i in lw.prange(len(a)):
            result += a[i]
        return result

    frame = total.explain(np.arange(3))._repr_html_()
    page = html.unescape(re.fullmatch(r'<iframe sandbox [^<>]*srcdoc="([^"<>]*)"[^<>]*></iframe>', frame)[1])
    assert "on threads, vectorized" in page and "outlined for threads" in page and 'id="bits"' not in page


def explain(capsys, *words):
    status = main(["explain", *map(str, words)])
    return status, "".join(capsys.readouterr())


def test_the_command_writes_text_or_html(model, tmp_path, capsys):
    status, text = explain(capsys, f"{model}:scale", "Q15.array([0.5, 0])", "Q15[:]", "--profile")
    assert status == 0 and "line 9: for i" in text and "vectorized" in text and "1 saturation, the first at 0" in text
    assert explain(capsys, f"{model}:scale", "Q15[:]", "Q(1,7)[:]", "-o", tmp_path / "out.html")[0] == 0
    page = (tmp_path / "out.html").read_text(encoding="utf-8")
    assert 'id="assembly"' in page and 'class="held"' in page and "<b>model" not in page


def test_the_command_shows_a_saved_profile_without_the_compilers_parts(tmp_path, capsys):
    stored = os.path.join(os.path.dirname(__file__), "version_1.json")
    assert "2 wraps, the first at 2" in explain(capsys, stored)[1]
    explain(capsys, stored, "--html", tmp_path / "out.html")
    page = (tmp_path / "out.html").read_text(encoding="utf-8")
    assert "never reached" in page and "3 saturations" in page and 'id="assembly"' not in page


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["{}:scale", "Q15[:]"], "missing a required argument: 'y'"),
        (["{}:scael"], "its kernels are: scale"),
        (["{}:scale", "int", "int"], "len"),
        (["missing.json"], "No such file"),
    ],
)
def test_the_command_says_what_is_wrong(model, capsys, words, message):
    status, text = explain(capsys, *(word.format(model) for word in words))
    assert status == 1 and text.startswith("lanewise explain: ") and message in text
