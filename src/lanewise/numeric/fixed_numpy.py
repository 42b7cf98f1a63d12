"""What NumPy may do with a fixed-point array. Kernels go by these names too, so that they take no more than Python."""

# The array's own method of the same name does the work.
METHODS = ("sum", "cumsum", "min", "max", "argmin", "argmax", "argsort", "any", "all", "nonzero", "clip")
ALIASES = {"amin": "min", "amax": "max"}
# These give the same for any array that is true where ours is.
TESTS = ("count_nonzero", "flatnonzero", "argwhere")
# These only move the items of their first argument, or measure it.
MOVES = (
    *("reshape", "ravel", "transpose", "swapaxes", "moveaxis", "squeeze", "expand_dims", "broadcast_to", "copy"),
    *("flip", "flipud", "fliplr", "roll", "repeat", "tile", "take", "take_along_axis", "delete"),
    *("atleast_1d", "atleast_2d", "diag", "diagonal"),
)
MEASURES = ("shape", "ndim", "size")
JOINS = ("concatenate", "stack", "hstack", "vstack", "dstack", "column_stack")
PRODUCTS = ("dot", "convolve", "correlate")
# These take one only where they are asked for floats.
CONVERSIONS = (
    *("array", "asarray", "asanyarray", "ascontiguousarray", "asfortranarray"),
    *("float32", "float64", "complex64", "complex128"),
)

FUNCTIONS = frozenset(
    (
        *(*METHODS, *ALIASES, *TESTS, *MOVES, *MEASURES, *JOINS, *PRODUCTS),
        *("where", "sort", "append", "diff", "outer", "real", "imag", "array_equal", "copyto"),
        *("zeros_like", "ones_like", "empty_like", "full_like"),
        *("negative", "positive", "absolute", "square", "conjugate", "minimum", "maximum"),
        *("add", "subtract", "multiply", "divide", "matmul", "power", "left_shift", "right_shift"),
        *("equal", "not_equal", "less", "less_equal", "greater", "greater_equal"),
    )
)
# What an ndarray has, a kernel could work out, and a fixed-point array lacks.
MISSING_ATTRIBUTES = frozenset(
    (
        *("flat", "view", "itemsize", "nbytes", "strides", "flags", "mT", "trace", "searchsorted"),
        *("partition", "argpartition", "diagonal", "take", "repeat", "swapaxes"),
    )
)

FIX = "use .to_float() for the values as floats, or .raw for the bits"
