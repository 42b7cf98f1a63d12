"""Rewrites IR with only the ops and integer widths that any processor has."""
