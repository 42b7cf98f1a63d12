"""An optimizing compiler for NumPy loops."""
