define i64 @raise(i64 %x) {
  %bad = icmp slt i64 %x, 0
  br i1 %bad, label %raise, label %go_on
raise:
  %shown = add i64 %x, 1
  call void @lw.check(i1 false, i64 %shown) "raises"="ValueError"
  unreachable
go_on:
  ret i64 %x
}

define i64 @raise.expected(i64 %x) {
  %bad = icmp slt i64 %x, 0
  %shown = add i64 %x, 1
  %ok = xor i1 %bad, true
  call void @lw.check(i1 %ok, i64 %shown) "raises"="ValueError"
  ret i64 %x
}

define void @store_before_raise(i1 %bad, ptr %p) {
  br i1 %bad, label %raise, label %go_on
raise:
  store i8 1, ptr %p
  call void @lw.check(i1 false) "raises"="ValueError"
  unreachable
go_on:
  ret void
}
