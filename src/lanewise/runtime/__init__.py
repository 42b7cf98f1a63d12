"""Entry points, loading and the disk cache."""
