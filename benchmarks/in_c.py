"""Builds kernels.c with clang, and calls it without paying for ctypes on each call."""

import ctypes
import subprocess
import tempfile
from pathlib import Path

import numpy as np

COMMAND = ["clang-22", "-O3", "-march=native", "-ffp-contract=off", "-fno-math-errno", "-shared", "-fPIC"]
SOURCE = Path(__file__).with_name("kernels.c")


class CKernel:
    """One kernel, bound to its arguments. A driver in C repeats the call, so that only the kernel is timed."""

    def __init__(self, name, arguments, returns):
        call = f"{name}({', '.join(map(_spelled, arguments))})"
        keep = f"__auto_type value = {call}; __builtin_memcpy(result, &value, sizeof value);" if returns else f"{call};"
        driver = f"""
            #pragma clang attribute push(__attribute__((noinline, weak)), apply_to = function)
            #include "{SOURCE}"
            #pragma clang attribute pop
            void repeat(n times, void *result) {{ while (times--) {{ {keep} }} }}
        """
        with tempfile.TemporaryDirectory() as folder:
            library = Path(folder, "kernel.so")
            headers = ["-include", "math.h", "-include", "stdlib.h"]
            subprocess.run([*COMMAND, *headers, "-xc", "-", "-lm", "-o", library], input=driver, text=True, check=True)
            self._repeat = ctypes.CDLL(str(library)).repeat
        self._arguments = arguments  # their addresses are compiled in
        self._result = ctypes.create_string_buffer(16)

    def repeat(self, times):
        self._repeat(ctypes.c_int64(times), self._result)

    def result_like(self, expected):
        if expected is None:
            return None
        expected = np.asarray(expected)
        return np.frombuffer(self._result.raw, expected.dtype, expected.size).reshape(expected.shape)


def _spelled(argument):
    if isinstance(argument, np.ndarray):
        return ", ".join([f"(void *){argument.ctypes.data}", *map(str, argument.shape)])
    return float(argument).hex() if isinstance(argument, float | np.floating) else str(argument)
