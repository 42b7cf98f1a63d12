; run: diamond(True, 5) == 6
; run: diamond(False, 5) == 10
define i32 @diamond(i1 %c, i32 %x) {
  br i1 %c, label %left, label %right, !prof !{!"branch_weights", i32 3, i32 1}
left:
  %more = add nsw i32 %x, 1
  br label %join
right:
  %twice = shl i32 %x, 1
  br label %join
join:
  %result = phi i32 [ %more, %left ], [ %twice, %right ]
  ret i32 %result
}

define i32 @diamond.expected(i1 %c, i32 %x) {
  %more = add nsw i32 %x, 1
  %twice = shl i32 %x, 1
  %result = select i1 %c, i32 %more, i32 %twice, !prof !{!"branch_weights", i32 3, i32 1}
  ret i32 %result
}

define i32 @predictable(i1 %c, i32 %x) {
entry:
  br i1 %c, label %rare, label %join, !prof !{!"branch_weights", i32 1, i32 2000}
rare:
  %more = add i32 %x, 1
  br label %join
join:
  %result = phi i32 [ %more, %rare ], [ %x, %entry ]
  ret i32 %result
}

define i32 @may_trap(i1 %c, i32 %x) {
entry:
  br i1 %c, label %divide, label %join
divide:
  %quotient = udiv i32 100, %x
  br label %join
join:
  %result = phi i32 [ %quotient, %divide ], [ 0, %entry ]
  ret i32 %result
}
