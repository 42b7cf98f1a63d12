"""Profiles: counting a run, keeping the counts, and compiling with them."""
