"""What every family of generated programs has: parameters, a source, and the way in which it is compiled."""

import textwrap
from collections import Counter
from types import MappingProxyType

import numpy as np

FLOATS = (np.float64, np.float32)
INTEGERS = (np.int64, np.int32, np.int16, np.int8, np.uint8, np.uint16, np.uint32, np.uint64)
COMPLEXES = (np.complex128, np.complex64)
DTYPE_WEIGHTS = dict(zip(FLOATS + INTEGERS, (5, 6, 4, 5, 3, 2, 3, 1, 1, 1), strict=True))
_ODD_LAYOUTS = {"strided": 1, "reversed": 1}


def is_float(type):
    return type is float or type in FLOATS


def spelled(type):
    if isinstance(type, str):
        return type
    return type.__name__ if type in (int, float, bool) else f"np.{type.__name__}"


def indented(lines):
    return [f"    {line}" for line in lines]


def weights(*tables):
    """From tables of templates by their weight."""
    return {template: weight for table in tables for weight, templates in table.items() for template in templates}


class Array:
    """A parameter. `role` says what it holds: data, flags, rare flags, or indices and counts below a bound.

    A "private" array holds data too, which only the statement that asked for it uses.
    """

    def __init__(self, name, dtype, role, rank, layout):
        self.name, self.dtype, self.role, self.layout = name, dtype, role, layout
        self.lengths = [[] for _ in range(rank)]  # for each axis, what it must hold, as expressions in n and m
        self.is_written = False


class Case:
    """The kernel takes `n`, `m`, its scalars and its arrays. A type is a class, or the name of one of `formats`."""

    overlap_share = 0.12  # an overlap costs a second compile
    odd_layout_share = 0.12
    host_layouts = MappingProxyType({"unaligned": 0.3, "zero strides": 0.15, "sliding": 0.15})

    def __init__(self, choices, is_portable=False):
        self.choices = choices
        self.is_portable = is_portable  # keeps to what GPUs and exported code have too, and to exact answers
        self.input_seed = choices.pick(*range(1000))
        self.arrays = []
        self.scalars = {}  # types by name
        self.formats = {}  # fixed-point formats by name
        self.preamble = []  # lines ahead of the kernel
        self.features = Counter()
        self.deepest = 1  # of loops
        self.exact_types = True  # false once a Python scalar meets a NumPy one, which changes the returned type
        self.may_reorder = False  # floats then have to agree only where all of them are small and exact
        self.needs_runtime = False  # which the interpreter lacks
        self.fastmath = False
        self._names = 0

    def name(self, prefix):
        self._names += 1
        return f"{prefix}{self._names}"

    def new_array(self, dtype, role="data", rank=1):
        layout = self.choices.weighted({"C": 18, "F": 4 * (rank - 1)})
        if self.choices.chance(self.odd_layout_share):
            layout = self.choices.weighted(_ODD_LAYOUTS if self.is_portable else _ODD_LAYOUTS | dict(self.host_layouts))
        self.arrays.append(Array(f"a{len(self.arrays)}", dtype, role, rank, layout))
        return self.arrays[-1]

    def new_scalar(self, type):
        name = f"p{len(self.scalars)}"
        self.scalars[name] = type
        return name

    def finish(self, body):
        choices = self.choices
        parameters = ", ".join(["n", "m", *self.scalars, *(array.name for array in self.arrays)])
        self.source = "\n".join([*self.preamble, f"def kernel({parameters}):", *indented(body), ""])
        self.forced_width = choices.pick((4, 1), (2, 3), (16, 1), (8, 2)) if choices.chance(0.25) else None
        self.is_interpreted = choices.chance(0.15) and not self.needs_runtime
        self.cpu = choices.pick("native", "haswell", "x86-64", *["aarch64"] * 2 * self.is_interpreted)
        self.is_verified = choices.chance(0.1)
        self.is_profiled = choices.chance(0.03) and not self.is_interpreted
        self.runs_long = choices.chance(0.06) and not self.is_interpreted
        self.deepest = max([self.deepest, *(len(array.lengths) for array in self.arrays)])  # which limits the sizes
        self.may_overlap = choices.chance(self.overlap_share)

    @property
    def kinds(self):
        kinds = [f"{name}: {spelled(type)}" for name, type in self.scalars.items()]
        return kinds + [f"{a.name}: {spelled(a.dtype)}[{len(a.lengths)}D, {a.layout}]" for a in self.arrays]

    def __str__(self):
        notes = {
            f"for {self.cpu}": True,
            f"lanes and interleaving forced to {self.forced_width}": self.forced_width,
            "interpreted": self.is_interpreted,
            "with a profile": self.is_profiled,
            "fastmath": self.fastmath,
        }
        comment = ", ".join(self.kinds + [note for note, applies in notes.items() if applies])
        return self.source + textwrap.fill(comment, 116, initial_indent="# ", subsequent_indent="# ")
