"""From our IR to machine code, by way of LLVM text."""
