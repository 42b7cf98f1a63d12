"""Writes a function as portable C11."""
