; A cycle with two entries that shrinks to one empty block must not be bypassed in favour of itself.
define void @two_entries(i1 %c) {
  br i1 %c, label %first, label %second
first:
  br label %third
second:
  br label %third
third:
  br i1 true, label %second, label %first
}

define void @two_entries.expected(i1 %c) {
  br label %spin
spin:
  br label %spin
}
