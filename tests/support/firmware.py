"""Builds an export's self-test and runs it: natively, or under QEMU with no C library."""

import re
import subprocess
from typing import NamedTuple
from unittest import mock

import numpy as np

from lanewise.firmware.example import Example, Outcome, copied

STRICT = ["-std=c11", "-pedantic", "-Wall", "-Wextra", "-Werror"]
SANITIZED = ["-fsanitize=undefined,float-cast-overflow", "-fno-sanitize-recover=all"]

# Each subtraction is exact, so this gives what any C library does.
_FMOD = """
double fmod(double x, double y)
{
    double rest = __builtin_fabs(x), unit = __builtin_fabs(y), step = unit;
    if (rest - rest != 0 || !(unit > 0)) return __builtin_nan("");
    while (step * 2 <= rest) step *= 2;
    for (; rest >= unit; step /= 2) if (rest >= step) rest -= step;
    return __builtin_copysign(rest, x);
}
float fmodf(float x, float y) { return fmod(x, y); }
"""
_LINUX = (
    _FMOD
    + """
int main(void);
void _start(void)
{
    register long status __asm__("%s") = main();
    register long number __asm__("%s") = 93;
    __asm__ volatile("%s" : : "r"(status), "r"(number));
}
"""
)
# It switches the FPU on, and leaves through semihosting, with 99 after a fault.
_CORTEX_M = """
int main(void);
static char stack[32768] __attribute__((aligned(8)));
static void leave(int status)
{
    int block[2] = {0x20026, status};
    register int operation __asm__("r0") = 0x20;
    register int *argument __asm__("r1") = block;
    __asm__ volatile("bkpt 0xab" : : "r"(operation), "r"(argument) : "memory");
}
static void fault(void) { leave(99); }
void _start(void)
{
    *(volatile unsigned *)0xE000ED88 |= 0xFu << 20;
    __asm__ volatile("dsb; isb" : : : "memory");
    leave(main());
}
__attribute__((section(".vectors"), used)) static void *const vectors[] = {stack + sizeof stack, _start, fault, fault};
"""
_MEMORY = """SECTIONS {
    .text 0 : { KEEP(*(.vectors)) *(.text*) *(.rodata*) }
    .data 0x20000000 : { *(.data*) *(.bss*) }
    /DISCARD/ : { *(.ARM.exidx*) }
}"""
_SYSTEM = ["-semihosting", "-display", "none", "-nic", "none", "-kernel"]


class Board(NamedTuple):
    flags: list
    start: str
    emulator: list
    memory: str = ""


BOARDS = {
    "aarch64": Board(["--target=aarch64-linux-gnu"], _LINUX % ("x0", "x8", "svc 0"), ["qemu-aarch64"]),
    "riscv64": Board(["--target=riscv64-linux-gnu", "-mno-relax"], _LINUX % ("a0", "a7", "ecall"), ["qemu-riscv64"]),
    "cortex-m4": Board(
        ["--target=thumbv7em-none-eabihf", "-mcpu=cortex-m4"],
        _CORTEX_M,
        ["qemu-system-arm", "-M", "mps2-an386", *_SYSTEM],
        _MEMORY,
    ),
    "cortex-m55": Board(
        ["--target=thumbv8.1m.main-none-eabihf", "-mcpu=cortex-m55"],
        _CORTEX_M,
        ["qemu-system-arm", "-M", "mps3-an547", *_SYSTEM],
        _MEMORY,
    ),
}


def run(command, folder):
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, f"{command[0]} gave {done.returncode}\n{done.stdout}{done.stderr}"
    return done.stdout


def code_of(paths):
    return [str(path) for path in paths if path.suffix in (".c", ".o")]


def run_natively(paths, compiler, *flags):
    folder = paths[0].parent
    run([compiler, *STRICT, *flags, *code_of(paths), "-lm", "-o", "program"], folder)
    return run(["./program"], folder)


def run_on_board(paths, target, tool, *options):
    """`options` are QEMU's."""
    folder, board = paths[0].parent, BOARDS[target]
    (folder / "start.c").write_text(board.start)
    (folder / "memory.ld").write_text(board.memory)
    tool("ld.lld-22")
    link = ["-ffreestanding", "-nostdlib", "-static", "-fuse-ld=lld", *["-Wl,-T,memory.ld"] * bool(board.memory)]
    run([tool("clang-22"), *board.flags, *link, "start.c", *code_of(paths), "-o", "program"], folder)
    return run([tool(board.emulator[0]), *options, *board.emulator[1:], "program"], folder)


class _Roomy(dict):
    def get(self, place, default):
        return 1 << 15


def exported(kernel, folder, *arguments, target):
    """An export whose self-test expects what the undecorated function gives."""

    def plain_run(example):
        after, result, exception = copied(example.arguments), None, None
        try:
            with np.errstate(all="ignore"):
                result = kernel.py_func(*after)
        except Exception as error:
            exception = error
        return Outcome(after, result, exception, _Roomy())

    with mock.patch.object(Example, "run", plain_run):
        return kernel.export(folder, *arguments, target=target)


def as_one_program(exports, folder):
    """The files of several exports, with a `main` that calls each self-test and returns which one failed."""
    lines, others = [], []
    for number, paths in enumerate(exports, start=1):
        (test,) = [path for path in paths if path.name.endswith("_test.c")]
        others += [path for path in paths if path is not test]
        lines += [f"#define {name} {name}_{number}" for name in ("main", "lw_fail")]
        lines += [f'#include "{test}"', "#undef main", "#undef lw_fail"]
    calls = [f"    if (main_{number}()) return {number};" for number in range(1, len(exports) + 1)]
    (folder / "all.c").write_text("\n".join([*lines, "int main(void)", "{", *calls, "    return 0;", "}", ""]))
    return [folder / "all.c", *others]


def instructions(path, tool):
    """The mnemonics in an object."""
    listing = run([tool("llvm-objdump-22"), "-d", "--no-show-raw-insn", path], path.parent)
    return re.findall(r"^\s*[0-9a-f]+:\s+(.*)", listing, re.MULTILINE)


def instructions_executed(paths, function, target, tool):
    """How many the self-test runs inside of one function. QEMU logs each with its symbol."""
    run_on_board(paths, target, tool, "-singlestep", "-d", "exec,nochain", "-D", "trace")
    with (paths[0].parent / "trace").open() as trace:
        return sum(line.split()[-1] == function for line in trace)
