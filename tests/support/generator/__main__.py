"""Hunts miscompiles: `PYTHONPATH=tests python -m support.generator FIRST_SEED COUNT`."""

import argparse
import hashlib
import json
import math
import sys
import time
from collections import Counter

from rich.console import Console
from rich.progress import track

from support.generator.choices import Choices, shrink
from support.generator.families import FAMILIES, generate
from support.generator.workers import Worker


def kind_of(report):
    return report.fault.partition("\n")[0]


def shrunken(worker, program, report):
    reports = {}

    def replay(tape):
        simpler = generate(Choices(tape=tape))
        if (key := (str(simpler), simpler.input_seed)) not in reports:
            reports[key] = worker.compare(simpler)
        return simpler.choices if kind_of(reports[key]) == kind_of(report) else None

    program = generate(Choices(tape=shrink(program.choices, replay).tape))
    return program, worker.compare(program)


def digest(program):
    """The same for two programs of one source and the same types, however they are compiled."""
    return hashlib.blake2b(f"{program.source}{program.kinds}".encode(), digest_size=8).hexdigest()


class Tally:
    def __init__(self):
        self.faults = {}  # seeds by kind
        self.reasons = Counter()
        self.counts = Counter()

    def add(self, seed, program, report):
        self.counts.update(programs=1, agree=int(not report.fault), runs=report.runs, raised=report.runs_raised)
        if report.fault:
            self.faults.setdefault(kind_of(report), []).append(seed)
        elif not program.forced_width:
            self.counts.update(unforced=1, vectorized=int(report.lanes > 1))
            self.reasons.update(() if report.lanes > 1 else report.reasons[:1])

    def show(self, with_reasons):
        for reason, count in self.reasons.most_common(25 if with_reasons else 0):
            print(f"{count:5} {reason}")
        for kind, seeds in self.faults.items():
            print(f"{len(seeds):5} x {kind}: seeds {seeds[:12]}")
        counts = self.counts
        print(f"{counts['agree']} of {counts['programs']} programs agree")
        print(f"{counts['raised']} of their {counts['runs']} runs raise an exception")
        print(f"{counts['vectorized']} of the {counts['unforced']} programs with no forced width are vectorized")


def log_entry(seed, program, report):
    entry = {"seed": seed, "digest": digest(program), "family": program.family, "cpu": program.cpu}
    entry |= {"engine": "interpreter" if program.is_interpreted else "native", "features": list(program.features)}
    entry |= {"forced": program.forced_width, "lanes": report.lanes, "raised": report.runs_raised}
    return entry | ({"fault": report.fault, "program": str(program)} if report.fault else {})


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("first", type=int)
    parser.add_argument("count", type=int)
    parser.add_argument("--family", choices=FAMILIES, help="draw only from this family")
    parser.add_argument("--longest", type=int, default=math.inf, help="pass over sources of more characters")
    parser.add_argument("--minutes", type=float, default=math.inf, help="start no program after this time")
    parser.add_argument("--show", type=int, default=1, metavar="N", help="shrink and print N faults of each kind")
    parser.add_argument("--reasons", action="store_true", help="count the reasons for which programs stay scalar")
    parser.add_argument("--log", type=argparse.FileType("a"), help="add a line of JSON for each program to this file")
    options = parser.parse_args()

    deadline = time.monotonic() + 60 * options.minutes
    worker, tally, seen = Worker(), Tally(), set()
    seeds = range(options.first, options.first + options.count)
    for seed in track(seeds, console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty()):
        if time.monotonic() > deadline:
            break
        program = generate(Choices(seed), options.family)
        if digest(program) in seen or len(program.source) > options.longest:
            continue
        seen.add(digest(program))
        report = worker.compare(program)
        tally.add(seed, program, report)
        if options.log:
            print(json.dumps(log_entry(seed, program, report)), file=options.log, flush=True)
        if report.fault and len(tally.faults[kind_of(report)]) <= options.show:
            program, report = shrunken(worker, program, report)
            print(f"--- seed {seed}: {report.fault}\n{program}", flush=True)
    tally.show(options.reasons)
    return bool(tally.faults)


sys.exit(main())
