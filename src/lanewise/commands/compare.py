"""`lanewise compare`: checks a simulator's dump against test vectors."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Sequence

from lanewise.firmware.memh import compare_memh


def main(argv: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(prog="lanewise compare", description="Compare two $readmemh files.")
    parser.add_argument("dump", help="what the simulator wrote")
    parser.add_argument("expected", help="what `lanewise build --target readmemh` wrote")
    options = parser.parse_args(argv)
    try:
        count = compare_memh(options.dump, options.expected)
    except (AssertionError, ValueError, OSError) as error:
        print(f"lanewise compare: {error}", file=sys.stderr)
        return 1
    print(f"all {count} words agree")
    return 0
