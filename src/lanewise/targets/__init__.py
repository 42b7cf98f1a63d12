"""What each processor can do, and at what cost."""
