define i32 @flags_are_intersected(i32 %a, i32 %b) {
  %first = add nuw nsw i32 %a, %b
  %second = add nsw i32 %b, %a
  %product = mul i32 %first, %second
  ret i32 %product
}

define i32 @flags_are_intersected.expected(i32 %a, i32 %b) {
  %first = add nsw i32 %a, %b
  %product = mul i32 %first, %first
  ret i32 %product
}

define i64 @checks(i64 %i, i64 %n, i1 %ok) {
  %first = call i64 @lw.subscript(i64 %i, i64 %n) "raises"="IndexError"
  call void @lw.check(i1 %ok) "raises"="ValueError"
  %second = call i64 @lw.subscript(i64 %i, i64 %n) "raises"="IndexError"
  call void @lw.check(i1 %ok) "raises"="ZeroDivisionError"
  ret i64 %second
}

define i64 @checks.expected(i64 %i, i64 %n, i1 %ok) {
  %first = call i64 @lw.subscript(i64 %i, i64 %n) "raises"="IndexError"
  call void @lw.check(i1 %ok) "raises"="ValueError"
  ret i64 %first
}

; A failed `x < y` settles `y > x`, but not `x >= y`, because of NaN.
define i1 @settled_by_a_branch(float %x, float %y) {
  %less = fcmp olt float %x, %y
  br i1 %less, label %yes, label %no
yes:
  ret i1 %less
no:
  %mirrored = fcmp ogt float %y, %x
  %at_least = fcmp oge float %x, %y
  %either = or i1 %mirrored, %at_least
  ret i1 %either
}

define i1 @settled_by_a_branch.expected(float %x, float %y) {
  %less = fcmp olt float %x, %y
  br i1 %less, label %yes, label %no
yes:
  ret i1 true
no:
  %at_least = fcmp oge float %x, %y
  %either = or i1 false, %at_least
  ret i1 %either
}
