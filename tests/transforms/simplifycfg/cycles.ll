; The cycle loses one of its two entries and shrinks to an empty block, which must not be bypassed in favour of itself.
define void @two_entries() {
  br i1 false, label %first, label %second
first:
  br label %second
second:
  br label %first
}

define void @two_entries.expected() {
  br label %spin
spin:
  br label %spin
}
