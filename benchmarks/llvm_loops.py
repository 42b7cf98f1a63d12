"""Counts the functions of LLVM's loop tests that `opt-22` vectorizes at width 4, and those that we do.

Run it as `python benchmarks/llvm_loops.py FOLDER [PASSES]`, where FOLDER holds the `lv-*` folders.
"""

import contextlib
import io
import re
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from rich.console import Console

from lanewise.commands import opt


def functions_with(pattern, text):
    bodies = re.findall(r"^define [^@]*@([^(]+)\((.*?)^}", text, re.MULTILINE | re.DOTALL)
    return {name for name, body in bodies if re.search(pattern, body)}


def vectorized_by_llvm(path):
    command = ["opt-22", "-S", "-passes=loop-vectorize", "-force-vector-width=4", path]
    return functions_with(r"\nvector\.body", subprocess.run(command, capture_output=True, text=True, check=True).stdout)


def vectorized_by_us(path, passes):
    """The functions, and the remarks on the loops of each."""
    remarks = io.StringIO()
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stderr(remarks):
        output = Path(folder, "out.ll")
        if opt.main([str(path), "-o", str(output), f"-passes={passes}", "-force-vector-width=4", "-remarks"]):
            sys.exit(remarks.getvalue())
        names = functions_with(r"<\d+ x ", output.read_text())
    return names, dict(re.findall(r"a loop of @(.*?): not vectorized: (.*)", remarks.getvalue()))


def main(folder, passes="loop-vectorize"):
    theirs = ours = both = 0
    misses = defaultdict(list)
    for path in sorted(Path(folder).glob("lv-*/*.ll")):
        by_llvm, (by_us, reasons) = vectorized_by_llvm(path), vectorized_by_us(path, passes)
        theirs, ours, both = theirs + len(by_llvm), ours + len(by_us), both + len(by_llvm & by_us)
        for name in sorted(by_llvm - by_us):
            misses[reasons.get(name, "no loop is left, or its vectors were folded away")].append(f"{path.stem}:{name}")
    console = Console(markup=False, highlight=False, soft_wrap=True)
    for reason, names in sorted(misses.items(), key=lambda item: -len(item[1])):
        console.print(f"{len(names):3} {reason}\n      {' '.join(names)}")
    console.print(f"opt-22 vectorizes {theirs} functions. We do {ours}, with {both} of those ({both / theirs:.1%}).")


if __name__ == "__main__":
    main(*sys.argv[1:])
