"""Hard arguments for each math function, and errors in ulps against mpmath."""

import itertools
import math

import numpy as np
from mpmath import mp, mpf

import lanewise as lw
import lanewise.frontend.builtins.primitives  # so that a kernel can call the library directly
from lanewise.library.catalog import math_function

BINARY = ("pow", "atan2", "hypot")

# Where a function does most of its work, for both formats.
INTERVALS = {
    "exp": [(-1, 1), (-105, 90), (-746, 710)],
    "exp2": [(-1, 1), (-151, 129), (-1076, 1025)],
    "expm1": [(-1.1, 1.1), (-40, 90), (700, 710)],
    "sinh": [(-1.1, 1.1), (-20, 90), (700, 711)],
    "cosh": [(-1.1, 1.1), (-20, 90), (700, 711)],
    "tanh": [(-0.6, 0.6), (-20, 20)],
    "log": [(0.6, 1.5), (0, 10)],
    "log2": [(0.6, 1.5), (0, 10)],
    "log10": [(0.6, 1.5), (0, 10)],
    "log1p": [(-0.4, 0.5), (-1, 10)],
    "sin": [(-4, 4), (0, 2e5), (0, 2e12)],
    "cos": [(-4, 4), (0, 2e5), (0, 2e12)],
    "tan": [(-4, 4), (0, 2e5), (0, 2e12)],
    "asin": [(0.4, 0.6), (-1, 1)],
    "acos": [(0.4, 0.6), (-1, 1)],
    "atan": [(0.4, 0.6), (-3, 3)],
    "erf": [(-1.2, 1.2), (-6, 6)],
}
NAMES = (*INTERVALS, *BINARY)

# The doubles that come closest to a multiple of pi/2, overall and among small ones, and the closest floats.
NEAR_RIGHT_ANGLES = [6381956970095103 * 2.0**797, 6411027962775774 * 2.0**-47, 16367173 * 2.0**72, 16573937 * 2.0**-16]


def any_floats(rng, dtype, count):
    """Finite floats, with every exponent as likely as any other."""
    size = np.dtype(dtype).itemsize
    values = np.frombuffer(rng.bytes(count * size), dtype)
    return np.where(np.isfinite(values), values, 1)


def moderate_floats(rng, count):
    return rng.choice([-1, 1], count) * 2 ** rng.uniform(-60, 8, count)


def unary_arguments(name, rng, dtype, count):
    groups = [rng.uniform(low, high, count) for low, high in INTERVALS[name]]
    groups += [any_floats(rng, dtype, count), moderate_floats(rng, count)]
    if name in ("sin", "cos", "tan"):
        groups += [np.round(2 ** rng.uniform(0, 42, count)) * (np.pi / 2), NEAR_RIGHT_ANGLES]
    if name in ("log", "log2", "log10", "asin", "acos"):
        groups.append(1 + moderate_floats(rng, count))
    return [np.concatenate(groups)]


def binary_arguments(name, rng, dtype, count):
    wide = any_floats(rng, dtype, count)
    groups = [(wide, any_floats(rng, dtype, count)), (rng.uniform(-3, 3, count), rng.uniform(-3, 3, count))]
    if name == "pow":
        info = np.finfo(dtype)
        for base in (abs(wide), rng.uniform(0.6, 1.5, count), 1 + moderate_floats(rng, count)):
            result_exponent = rng.uniform(info.minexp - info.nmant - 2, info.maxexp + 1, count)
            groups.append((base, result_exponent / np.log2(base.astype(dtype))))
        groups.append((rng.uniform(-10, 10, count), rng.integers(-40, 40, count)))
    else:
        groups += [(wide, wide * rng.uniform(-2, 2, count)), (wide, wide * moderate_floats(rng, count))]
    return [np.concatenate(column) for column in zip(*groups, strict=True)]


def hard_arguments(name, dtype, count, seed=0):
    """One array for each parameter, with `count` finite, nonzero values from each of several distributions."""
    make = binary_arguments if name in BINARY else unary_arguments
    with np.errstate(all="ignore"):
        columns = [column.astype(dtype) for column in make(name, np.random.default_rng(seed), dtype, count)]
    ordinary = np.all([np.isfinite(column) & (column != 0) for column in columns], axis=0)
    return [column[ordinary] for column in columns]


def special_arguments(name, dtype):
    """Every combination of the values at which a function may change its behaviour."""
    info = np.finfo(dtype)
    sizes = [0, info.smallest_subnormal, info.smallest_normal, 0.5, 1 - info.epsneg, 1, 1 + info.eps, 2, 3, 10, 1000]
    sizes += [1 / info.eps - 1, 1 / info.eps + 1, 2 / info.eps, info.max, math.inf, math.nan]
    values = [sign * dtype(size) for size in sizes for sign in (1, -1)]
    rows = itertools.product(values, repeat=2 if name in BINARY else 1)
    return [np.array(column, dtype) for column in zip(*rows, strict=True)]


def true_value(name, *arguments):
    """At 120 bits, or a NaN outside the domain. The arguments are finite."""
    x, *rest = map(mpf, map(float, arguments))
    if name in ("exp", "exp2", "expm1", "sinh", "cosh", "tanh", "erf"):
        x = max(-2000, min(x, 2000))  # far past every limit, and mpmath labours beyond
    special = {"exp2": lambda x: mp.power(2, x), "log2": lambda x: mp.log(x, 2), "pow": _power}
    value = (special.get(name) or getattr(mp, name))(x, *rest)
    return value if isinstance(value, mpf) else mp.nan


def _power(x, y):
    if x < 0 and not mp.isint(y):
        return mp.nan
    size = mp.exp(max(-2000, min(y * mp.log(abs(x)), 2000)))
    return -size if x < 0 and y % 2 else size


def ulp_error(result, truth):
    info = np.finfo(result.dtype)
    if np.isnan(result) or mp.isnan(truth):
        return 0.0 if np.isnan(result) and mp.isnan(truth) else math.inf
    if np.signbit(result) != (truth < 0):
        return math.inf
    # Infinity takes the place of the first number that is too large.
    top = mp.ldexp(1, info.maxexp)
    result, truth = (max(-top, min(value, top)) for value in (mpf(float(result)), truth))
    exponent = min(max(mp.frexp(truth)[1] - 1, info.minexp), info.maxexp - 1) if truth else info.minexp
    return float(mp.ldexp(abs(result - truth), info.nmant - exponent))


def worst_error(name, results, columns):
    """The greatest error in ulps, and the arguments that gave it."""
    with mp.workprec(120):
        rows = zip(results, *columns, strict=True)
        return max((ulp_error(result, true_value(name, *row)), tuple(row)) for result, *row in rows)


def mapping_kernel(name, **options):
    """A function of arrays that runs a compiled loop over the math function, as a user would call it."""
    # NumPy has no erf, and `math.erf` works in float64, so here the library is called directly.
    function = math_function(name) if name == "erf" else numpy_function(name)

    def unary(out, x):
        for i in range(len(out)):
            out[i] = function(x[i])

    def binary(out, x, y):
        for i in range(len(out)):
            out[i] = function(x[i], y[i])

    kernel = lw.jit(cache=False, **options)(binary if name in BINARY else unary)

    def run(*columns):
        out = np.empty_like(columns[0])
        kernel(out, *columns)
        return out

    run.kernel = kernel
    return run


def numpy_function(name):
    return np.vectorize(math.erf) if name == "erf" else getattr(np, name)
