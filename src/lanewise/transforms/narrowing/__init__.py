"""The parts of the `narrow` pass."""
