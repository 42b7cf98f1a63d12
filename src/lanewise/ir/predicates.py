"""Comparison predicates, spelled as in LLVM text."""

INTEGER = ("eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge")

# A float predicate's position is a set of outcomes: equal 1, greater 2, less 4, unordered 8.
FLOAT = (
    *("false", "oeq", "ogt", "oge", "olt", "ole", "one", "ord"),
    *("uno", "ueq", "ugt", "uge", "ult", "ule", "une", "true"),
)

_MIRRORED = {"lt": "gt", "le": "ge", "gt": "lt", "ge": "le"}
_OPPOSITE = {"lt": "ge", "le": "gt", "gt": "le", "ge": "lt", "eq": "ne", "ne": "eq"}


def swapped(predicate: str) -> str:
    """The predicate that gives the same answer with the operands exchanged."""
    relation = predicate[-2:]
    return predicate[:-2] + _MIRRORED.get(relation, relation)


def inverted_integer(predicate: str) -> str:
    return predicate[:-2] + _OPPOSITE[predicate[-2:]]


def inverted_float(predicate: str) -> str:
    return FLOAT[15 - FLOAT.index(predicate)]
