"""Exports for processors: C source or an object, with a header and a self-test; and vectors for HDL."""
