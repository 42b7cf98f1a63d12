define internal i32 @halve(i32 %x) {
  %odd = trunc i32 %x to i1
  br i1 %odd, label %keep, label %shift
keep:
  ret i32 %x
shift:
  %half = lshr i32 %x, 1
  ret i32 %half
}

; run: caller(6) == 4
; run: caller(7) == 8
define i32 @caller(i32 %x) {
  %result = call i32 @halve(i32 %x)
  %more = add i32 %result, 1
  ret i32 %more
}

define i32 @caller.expected(i32 %x) {
  %odd = trunc i32 %x to i1
  %half = lshr i32 %x, 1
  %result = select i1 %odd, i32 %x, i32 %half
  %more = add i32 %result, 1
  ret i32 %more
}

define i32 @marked() noinline {
  ret i32 1
}

define weak i32 @replaceable() {
  ret i32 1
}

define void @by_value(ptr byval(i32) %copy) {
  store i32 0, ptr %copy
  ret void
}

define void @refused(ptr %p) {
  %a = call i32 @marked()
  %b = call i32 @replaceable()
  call void @by_value(ptr byval(i32) %p)
  call void @refused(ptr %p)
  ret void
}
