"""Hunts miscompiles: `PYTHONPATH=tests python -m support.generator FIRST_SEED COUNT`.

Each program runs in a process of its own, so a crash or a hang is one more fault. Set LANEWISE_CPU for other targets.
"""

import argparse
import importlib
import math
import multiprocessing
import pkgutil
import sys
import time
import traceback
from collections import Counter

from rich.console import Console
from rich.progress import track

from support.generator.choices import Choices, shrink
from support.generator.comparison import RUNS, Report, compare
from support.generator.programs import Program

SECONDS_FOR_A_PROGRAM = 60


def import_the_compiler():
    """Loads it once, so that no child has to."""
    for package in ("analysis", "transforms", "vectorizer", "frontend", "fixed"):
        root = importlib.import_module(f"lanewise.{package}")
        for module in pkgutil.walk_packages(root.__path__, f"{root.__name__}."):
            importlib.import_module(module.name)
    compare(Program(Choices(tape=[])))


def guarded_compare(program):
    try:
        return compare(program)
    except Exception as error:
        places = traceback.extract_tb((error.__cause__ or error).__traceback__)[-3:]
        kind = f"{type(error).__name__} in {places[-1].name}"
        return Report(f"{kind}\n{error}\n{''.join(traceback.format_list(places))}")


def isolated_compare(program):
    receiver, sender = multiprocessing.Pipe(duplex=False)
    child = multiprocessing.get_context("fork").Process(target=lambda: sender.send(guarded_compare(program)))
    child.start()
    child.join(SECONDS_FOR_A_PROGRAM)
    if child.exitcode is None:
        child.kill()
        return Report("no end")
    return Report(f"crash with status {child.exitcode}") if child.exitcode else receiver.recv()


def kind_of(report):
    return report.fault.partition("\n")[0]


def shrunken(choices, report):
    kinds = {}

    def replay(tape):
        program = Program(replayed := Choices(tape=tape))
        if str(program) not in kinds:
            kinds[str(program)] = kind_of(isolated_compare(program))
        return replayed if kinds[str(program)] == kind_of(report) else None

    program = Program(Choices(tape=shrink(choices, replay).tape))
    return program, isolated_compare(program)


class Tally:
    def __init__(self):
        self.faults = {}  # seeds by kind
        self.reasons = Counter()
        self.counts = Counter()

    def add(self, seed, program, report):
        self.counts.update(programs=1, agree=not report.fault, raised=report.runs_raised)
        if report.fault:
            self.faults.setdefault(kind_of(report), []).append(seed)
        elif not program.forced_width:
            self.counts.update(unforced=1, vectorized=report.vectorized)
            self.reasons.update(() if report.vectorized else report.reasons[:1])

    def show(self, with_reasons):
        for reason, count in self.reasons.most_common(25 if with_reasons else 0):
            print(f"{count:5} {reason}")
        for kind, seeds in self.faults.items():
            print(f"{len(seeds):5} x {kind}: seeds {seeds[:12]}")
        counts = self.counts
        print(f"{counts['agree']} of {counts['programs']} programs agree, on {RUNS} inputs each")
        print(f"{counts['raised']} of those {counts['agree'] * RUNS} runs raise an exception")
        print(f"{counts['vectorized']} of the {counts['unforced']} programs with no forced width are vectorized")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("first", type=int)
    parser.add_argument("count", type=int)
    parser.add_argument("--minutes", type=float, default=math.inf, help="start no program after this time")
    parser.add_argument("--show", type=int, default=1, metavar="N", help="shrink and print N faults of each kind")
    parser.add_argument("--reasons", action="store_true", help="count the reasons for which programs stay scalar")
    options = parser.parse_args()

    deadline = time.monotonic() + 60 * options.minutes
    import_the_compiler()
    tally = Tally()
    seeds = range(options.first, options.first + options.count)
    for seed in track(seeds, console=Console(stderr=True), transient=True):
        if time.monotonic() > deadline:
            break
        program = Program(choices := Choices(seed))
        report = isolated_compare(program)
        tally.add(seed, program, report)
        if report.fault and len(tally.faults[kind_of(report)]) <= options.show:
            program, report = shrunken(choices, report)
            print(f"--- seed {seed}: {report.fault}\n{program}", flush=True)
    tally.show(options.reasons)
    return bool(tally.faults)


sys.exit(main())
