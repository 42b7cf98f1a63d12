"""Proves the peephole rules with z3, from the data that the combiner runs."""
