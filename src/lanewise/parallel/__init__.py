"""Runs `lw.prange` loops on the thread pool."""
