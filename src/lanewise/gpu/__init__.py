"""Compiles `prange` loops for GPUs, and the serial code around them into calls that launch those."""
