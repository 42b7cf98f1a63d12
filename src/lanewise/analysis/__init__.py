"""Facts about a function, recomputed by plain calls."""
