"""How a list lies in memory, which kernels and their entry points agree on.

A list is the address of a header. Its items are in a block of their own, each laid out as a result is. That block
starts with the header's address, which is what keeps the heap from freeing it.
"""

# The header's fields, by offset.
ITEMS = 0
LENGTH = 8
CAPACITY = 16  # in words, since a list is made before the type of its items is known
OBJECT = 24  # the Python list that it stands for, or null
CHANGED = 32  # nonzero if that list must be brought up to date
HEADER_SIZE = 40

FIRST_ITEM = 16  # the offset of the items in their block
