"""The fixed-point emitter, and the lowering of the idioms that narrow lanes use."""
