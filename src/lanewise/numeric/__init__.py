"""Plain values: bits, floats, probabilities and fixed-point formats."""
