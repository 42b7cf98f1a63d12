"""Functions that are written in the kernel language and inlined into kernels."""
