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

; Once the loop is cut off, its phi must not be replaced, or the negation would be its own operand.
define void @cut_off(ptr %p) {
entry:
  br i1 false, label %loop, label %end
loop:
  %flag = phi i1 [ true, %entry ], [ %flipped, %loop ]
  %flipped = xor i1 %flag, true
  br i1 %flipped, label %loop, label %end
end:
  ret void
}

define void @cut_off.expected(ptr %p) {
entry:
  ret void
}
