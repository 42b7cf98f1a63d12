"""The combiner: peephole rules as data, and what applies them."""
