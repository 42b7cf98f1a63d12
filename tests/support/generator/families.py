"""The families of programs, and how often each is drawn."""

from support.generator.array_expressions import ArrayExpressions
from support.generator.fixed_loops import FixedLoops
from support.generator.idioms import IdiomLoops
from support.generator.indices import IndexLoops, Stencils
from support.generator.lists import Lists
from support.generator.parallel_loops import ThreadedProgram
from support.generator.programs import Program

FAMILIES = {
    "loops": (Program, 20),
    "idioms": (IdiomLoops, 20),
    "indices": (IndexLoops, 20),
    "stencils": (Stencils, 10),
    "fixed": (FixedLoops, 18),
    "arrays": (ArrayExpressions, 11),
    "lists": (Lists, 3),
    "prange": (ThreadedProgram, 3),
}


def generate(choices, family=None):
    """The family is the first choice, so that a tape is all that it takes to make the program again."""
    name = choices.weighted({name: weight * (family in (None, name)) for name, (_, weight) in FAMILIES.items()})
    program = FAMILIES[name][0](choices)
    program.family = name
    return program
