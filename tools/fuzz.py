"""Fuzzes a reader with atheris: each input must give a result or a clear error, and soon.

    python tools/fuzz.py {llvm,profile,memh,cache} FOLDER [libFuzzer's flags, such as -max_total_time=180]

FOLDER keeps the inputs that reached new code, and FOLDER.faults the shortest one for each place that failed. Put more
samples in FOLDER to start from them. Afterwards, `python tools/fuzz.py READER FILE` runs one input again.
"""

import functools
import io
import os
import pickle
import random
import re
import signal
import sys
import tempfile
import traceback
from contextlib import suppress
from pathlib import Path

import atheris
import llvmlite.binding
import numpy as np

import lanewise as lw
from lanewise.analysis.probability_reports import block_frequency_report
from lanewise.commands.opt_passes import Pipeline, Settings
from lanewise.firmware import memh
from lanewise.ir.parser import ParseError, read_module
from lanewise.ir.printer import print_module
from lanewise.profiling import files
from lanewise.runtime import cache
from lanewise.targets.cpu import target_for

READING = (
    "ir.reading",
    "ir.parser",
    "ir.verifier",
    "ir.signatures",
    "profiling.files",
    "firmware.memh",
    "runtime.cache",
)
TESTS = Path(__file__).parents[1] / "tests"
SECONDS = 5
WORD = re.compile(rb"[-\w.%@!#]+|\s+|.", re.DOTALL)
NUMBERS = [
    str(n).encode() for bits in (0, 1, 3, 7, 16, 31, 32, 63, 64, 200) for n in (2**bits, 2**bits - 1, -(2**bits))
]

scratch = tempfile.TemporaryDirectory()
os.environ["LANEWISE_CACHE_DIR"] = scratch.name


def as_file(data):
    path = Path(scratch.name, "input")
    path.write_bytes(data)
    return path


def llvm_takes(data):
    """Asked in a child process, since LLVM aborts on some of what it doesn't take."""
    if (child := os.fork()) == 0:
        signal.signal(signal.SIGABRT, signal.SIG_DFL)
        os.close(2)
        try:
            llvmlite.binding.parse_assembly(data.decode(errors="replace")).verify()
            os._exit(0)
        finally:
            os._exit(1)
    return os.waitpid(child, 0)[1] == 0


def read_llvm(data):
    """With `lanewise opt` behind it, whose output LLVM must take if it takes the input."""
    try:
        module = read_module(io.BytesIO(data), "input.ll")
    except ParseError as error:
        assert str(error).startswith("input.ll:")
        return
    settings = Settings(lambda _: target_for("x86_64", "haswell"), lanes=4 * (len(data) % 2))
    for function in module.functions.values():
        if function.blocks:
            block_frequency_report(function)
    Pipeline("default<O2>", settings).run(module)
    output = print_module(module).encode(errors="surrogateescape")
    assert llvm_takes(output) or b"\0" in data or not llvm_takes(data)


def read_profile(data):
    try:
        profile = files.decode(data, "input")
    except ValueError as error:
        assert "input" in str(error), error
        return
    assert pickle.loads(pickle.dumps(profile)) == profile
    assert str(profile + profile) and repr(profile.propose()) and profile._repr_html_()
    assert all(0 <= float(branch.taken) <= 1 for branch in profile.branches)


def read_memh(data):
    path = as_file(data)
    try:
        values = memh.read_memh(path, (lw.Q(1, 15), lw.UQ(70, 3), np.uint8, np.complex64, bool)[len(data) % 5])
        assert memh.compare_memh(path, values) == memh.compare_memh(path, path)
    except ValueError as error:
        assert str(path) in str(error), error


KEY = cache.key_for("fuzzed")


@functools.cache
def whole_entry():
    cache.write(KEY, ["description"], b"code")
    return cache._path(KEY).read_bytes()


def read_cache(data):
    whole = whole_entry()
    cache._path(KEY).write_bytes(data)
    assert cache.read(KEY) == ((["description"], b"code") if data == whole else None)


def llvm_samples():
    texts = (path.read_bytes() for path in TESTS.rglob("*.ll"))
    return [
        piece for text in texts for piece in (text, *re.findall(rb"(?ms)^define.*?^}\n", text)) if len(piece) < 5000
    ]


READERS = {
    "llvm": (read_llvm, llvm_samples),
    "profile": (read_profile, lambda: [path.read_bytes() for path in TESTS.glob("profiling/*.json")]),
    "memh": (read_memh, lambda: [memh.memh_text(lw.Q(1, 15).zeros(3)).encode(), b"@1 f_f /* x */ @0 1 // y\r\n"]),
    "cache": (read_cache, lambda: [whole_entry()]),
}


def mutate(data, largest, seed):
    """Mostly by whole words, since few changes to single bytes get past the syntax."""
    choose, words = random.Random(seed), WORD.findall(data)
    places = [index for index, word in enumerate(words) if not word.isspace()]
    if not places or choose.random() < 0.2:
        return atheris.Mutate(data, largest)
    place = choose.choice(places)
    word = words[place]
    if re.search(rb"\d", word) and choose.random() < 0.4:
        words[place] = re.sub(rb"-?\d+", choose.choice(NUMBERS), word, count=1)
    elif word[:1] == b"%" and choose.random() < 0.3:
        words[place] = choose.choice([*NUMBERS, b"undef", b"poison", b"zeroinitializer", b"null", b"true"])
    else:
        alike = [other for other in words if other[:1] == word[:1]]
        other = choose.choice(choose.choice([alike, alike, words, [b"", b"null", b"[]", b"1e999", b"NaN", b'""']]))
        everywhere = choose.random() < 0.2
        words = [other if index == place or (everywhere and each == word) else each for index, each in enumerate(words)]
    return b"".join(words)[:largest]


def too_slow(*_):
    raise TimeoutError(f"no answer in {SECONDS} s")


def instrument_readers():
    """Only these, so that the optimizer behind them keeps its speed."""
    for module in [each for key, each in sys.modules.items() if key.removeprefix("lanewise.").startswith(READING)]:
        for value in vars(module).values():
            for function in vars(value).values() if isinstance(value, type) else [value]:
                if getattr(function, "__globals__", None) is vars(module):
                    atheris.instrument_func(function)


def main():
    name, folder, *flags = sys.argv[1:]
    read, samples = READERS[name]
    if Path(folder).is_file():
        return read(Path(folder).read_bytes())
    faults = Path(folder + ".faults")
    for each in (Path(folder), faults):
        each.mkdir(exist_ok=True)
    for number, sample in enumerate(samples()):
        Path(folder, f"sample-{number}").write_bytes(sample)
    instrument_readers()

    def run(data):
        signal.setitimer(signal.ITIMER_VIRTUAL, SECONDS)
        try:
            read(data)
        except Exception as error:
            frame = traceback.extract_tb(error.__traceback__)[-1]
            path = faults / f"{type(error).__name__}-{Path(frame.filename).stem}-{frame.lineno}"
            with suppress(FileNotFoundError):
                data = min(data, path.read_bytes(), key=len)
            path.write_bytes(data)
        finally:
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)

    signal.signal(signal.SIGVTALRM, too_slow)
    atheris.Setup([sys.argv[0], folder, "-max_len=6000", "-print_final_stats=1", *flags], run, custom_mutator=mutate)
    return atheris.Fuzz()


if __name__ == "__main__":
    main()
