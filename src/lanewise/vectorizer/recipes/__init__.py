"""Recipes: each knows what one part of a vector loop costs, and how to emit it."""
