"""What is left of Numba in a function once its decorator is changed. Each name means what it does in plain Python."""

from __future__ import annotations

import numpy as np

_ADVICE = {
    "List": "write [] and append to it",
    "empty_list": "write [] and append to it",
    "Dict": "use an array, or a named tuple for a record",
    "empty": "use an array, or a named tuple for a record",
    "get_num_threads": "pass the number of pieces as an argument",
    "get_thread_id": "loop over pieces with lw.prange, and index by the piece",
}


def equivalent(target: object) -> object:
    """The Python or NumPy function that does the same, or None."""
    name = getattr(target, "__name__", None)
    if name == "prange":
        return range  # it is parallel only under an option of Numba's decorator
    if name == "pndindex":
        return np.ndindex
    if type(target).__name__ in ("Integer", "Float", "Complex"):
        return getattr(np, str(target))
    return bool if type(target).__name__ == "Boolean" else None


def advice(target: object) -> tuple[str, str]:
    """The cause and the fix, for what has no equivalent."""
    name = getattr(target, "__name__", type(target).__name__)
    if hasattr(target, "py_func") or isinstance(getattr(target, "ufunc", None), np.ufunc):
        return f"`{name}` is compiled by Numba, whose answers differ from Python's", "change its decorator too"
    return f"Numba's {name}() isn't supported in a kernel", _ADVICE.get(name, "write it as a Python function")
