"""Writes random kernels, and compares what they do compiled with what they do undecorated."""
