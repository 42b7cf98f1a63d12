"""The SSA intermediate representation, whose text is LLVM's."""
