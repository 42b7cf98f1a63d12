"""The functions and attributes of Python, `math` and NumPy that kernels can use."""
