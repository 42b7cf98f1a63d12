"""Choosing word lengths: a model with other formats or with floats, its noise, and the search."""
