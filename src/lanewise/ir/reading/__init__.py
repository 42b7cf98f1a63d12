"""The parts of the LLVM text parser. Its entry point is `lanewise.ir.parser`."""
