"""Peephole rules and scalar passes."""
