"""Hunts miscompiles: `PYTHONPATH=tests python -m support.generator FIRST_SEED COUNT`.

Each program runs in a process of its own, so a crash or a hang is one more fault. Set LANEWISE_CPU for other targets.
"""

import argparse
import multiprocessing
import sys
import traceback
from collections import Counter

from rich.console import Console
from rich.progress import track

from support.generator.choices import Choices, shrink
from support.generator.comparison import RUNS, Report, compare
from support.generator.programs import Program

SECONDS_FOR_A_PROGRAM = 60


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


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("first", type=int)
    parser.add_argument("count", type=int)
    parser.add_argument("--show", type=int, default=1, metavar="N", help="shrink and print N faults of each kind")
    parser.add_argument("--reasons", action="store_true", help="count the reasons for which programs stay scalar")
    options = parser.parse_args()

    for seed in range(8):
        guarded_compare(Program(Choices(seed)))  # so that each child finds the compiler imported
    faults, reasons, passed, unforced = {}, Counter(), [], []
    for seed in track(
        range(options.first, options.first + options.count), console=Console(stderr=True), transient=True
    ):
        program = Program(choices := Choices(seed))
        report = isolated_compare(program)
        if not report.fault:
            passed.append(report)
            unforced += [] if program.forced_width else [report.vectorized]
            reasons.update(() if report.vectorized else report.reasons[:1])
            continue
        faults.setdefault(kind_of(report), []).append(seed)
        if len(faults[kind_of(report)]) <= options.show:
            program, report = shrunken(choices, report)
            print(f"--- seed {seed}: {report.fault}\n{program}", flush=True)

    for reason, count in reasons.most_common(25 if options.reasons else 0):
        print(f"{count:5} {reason}")
    for kind, seeds in faults.items():
        print(f"{len(seeds):5} x {kind}: seeds {seeds[:12]}")
    vectorized = sum(unforced) / max(len(unforced), 1)
    raised = sum(report.runs_raised for report in passed) / max(len(passed) * RUNS, 1)
    print(
        f"{len(passed)} of {options.count} programs agree; {vectorized:.0%} vectorized unforced; {raised:.0%} of runs raise"
    )
    return bool(faults)


sys.exit(main())
