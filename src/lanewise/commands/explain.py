"""`lanewise explain`: what the compiler does with a kernel, or what a profile counted, as text or as HTML."""

from __future__ import annotations

import argparse
import io
import sys
from collections.abc import Sequence

from lanewise.commands.kernels import ARGUMENTS_HELP, load
from lanewise.errors import CompileError
from lanewise.explain import Explanation
from lanewise.profiling.profile import Profile


def main(argv: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(prog="lanewise explain", description="Say what is done with a kernel's loops.")
    parser.add_argument("source", help="FILE.py:KERNEL, or a saved profile, FILE.json")
    parser.add_argument("arguments", nargs="*", help=ARGUMENTS_HELP)
    parser.add_argument("--profile", action="store_true", help="also run the kernel on these arguments, and count")
    parser.add_argument("-o", "--html", metavar="FILE", help="write the full report there, in place of the text")
    options = parser.parse_intermixed_args(argv)
    try:
        reports = _reports(options.source, options.arguments, options.profile)
        if options.html:
            reports[-1].save_html(options.html)
    except (CompileError, ValueError, OSError) as error:
        print(f"lanewise explain: {error}", file=sys.stderr)
        return 1
    if isinstance(sys.stdout, io.TextIOWrapper):  # the source may have letters that the terminal lacks
        sys.stdout.reconfigure(errors="backslashreplace")
    print(*([options.html] if options.html else reports), sep="\n\n")
    return 0


def _reports(source: str, spellings: Sequence[str], runs: bool) -> list[Explanation | Profile]:
    if source.lower().endswith(".json"):
        if spellings:
            raise ValueError("a saved profile takes no arguments")
        return [Profile.load(source)]
    kernel, arguments = load(source, spellings)
    explanation = kernel.explain(*arguments)
    return [explanation, kernel.profile(*arguments)] if runs else [explanation]
