define i64 @known_signs(i64 range(i64 0, 1000) %i, i64 range(i64 0, 1000) %n) {
  %forward = call i64 @lw.subscript(i64 %i, i64 %n) "raises"="IndexError"
  %last = call i64 @lw.subscript(i64 -1, i64 %n) "raises"="IndexError"
  %sum = call i64 @lw.add.checked(i64 %forward, i64 %last) "raises"="OverflowError"
  %quotient = sdiv i64 %sum, 3
  ret i64 %quotient
}

define i64 @known_signs.expected(i64 range(i64 0, 1000) %i, i64 range(i64 0, 1000) %n) {
  %inside = icmp ult i64 %i, %n
  call void @lw.check(i1 %inside, i64 %i, i64 %n) "raises"="IndexError"
  %last = add nsw i64 %n, -1
  %sum = add nsw i64 %i, %last
  %quotient = udiv i64 %sum, 3
  ret i64 %quotient
}

define i64 @unknown_signs(i64 %i, i64 range(i64 0, 1000) %n) {
  %sum = call i64 @lw.add.checked(i64 %i, i64 1) "raises"="OverflowError"
  %position = call i64 @lw.subscript(i64 %sum, i64 %n) "raises"="IndexError"
  %quotient = sdiv i64 %i, 3
  ret i64 %quotient
}
