"""Runs programs in a child process, so that a crash or a hang is one more fault. A child lasts until it meets one."""

import gc
import multiprocessing
import re
import resource
import signal
import traceback

from lanewise import CompileError
from support.generator.choices import Choices
from support.generator.comparison import Report, compare
from support.generator.families import generate

CPU_SECONDS_FOR_A_PROGRAM = 30
_PROGRAMS_FOR_A_CHILD = 2000
_MOST_BYTES = 3 << 30


class Worker:
    def __init__(self):
        self._child = None

    def compare(self, program):
        if self._child is None:
            self._pipe, theirs = multiprocessing.Pipe()
            self._child = multiprocessing.get_context("fork").Process(target=_serve, args=[theirs], daemon=True)
            self._child.start()
            self._left = _PROGRAMS_FOR_A_CHILD
            theirs.close()
        self._pipe.send(program.choices.tape)
        self._left -= 1
        try:
            report = self._pipe.recv()
        except EOFError:
            status = self.stop()
            return Report("no end" if status == -signal.SIGPROF else f"crash with status {status}")
        if not self._left:
            self.stop()
        return report

    def stop(self):
        child, self._child = self._child, None
        child.join(0.5)
        child.kill()
        child.join()
        return child.exitcode


def _serve(pipe):
    resource.setrlimit(resource.RLIMIT_DATA, (_MOST_BYTES, _MOST_BYTES))
    gc.set_threshold(50_000, 20, 50)
    while True:
        tape = pipe.recv()
        signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS_FOR_A_PROGRAM)
        pipe.send(_guarded_compare(generate(Choices(tape=tape))))


def _guarded_compare(program):
    try:
        return compare(program)
    except Exception as error:
        places = traceback.extract_tb((error.__cause__ or error).__traceback__)[-3:]
        kind = f"{type(error).__name__} in {places[-1].name}"
        if isinstance(error, CompileError):
            kind = f"CompileError: {re.sub(r'[0-9]+', '0', error.cause)[:40]}"
        return Report(f"{kind}\n{error}\n{''.join(traceback.format_list(places))}")
