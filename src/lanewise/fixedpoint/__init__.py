"""Fixed-point formats, scalars and arrays, as users see them."""
