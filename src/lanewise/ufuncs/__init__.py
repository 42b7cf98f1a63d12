"""`lw.vectorize` and `lw.guvectorize`: NumPy ufuncs whose loops are kernels."""
