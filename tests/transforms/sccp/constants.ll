; Only an optimistic analysis sees that `x` is never anything but 1.
; run: around_a_loop(3) == 1
define i32 @around_a_loop(i32 %n) {
entry:
  br label %loop
loop:
  %x = phi i32 [ 1, %entry ], [ %merged, %latch ]
  %i = phi i32 [ 0, %entry ], [ %next, %latch ]
  %is_one = icmp eq i32 %x, 1
  br i1 %is_one, label %latch, label %never
never:
  br label %latch
latch:
  %merged = phi i32 [ %x, %loop ], [ 2, %never ]
  %next = add i32 %i, 1
  %again = icmp slt i32 %next, %n
  br i1 %again, label %loop, label %done
done:
  ret i32 %merged
}

define i32 @around_a_loop.expected(i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %latch ]
  br label %latch
latch:
  %next = add i32 %i, 1
  %again = icmp slt i32 %next, %n
  br i1 %again, label %loop, label %done
done:
  ret i32 1
}

define i32 @switch() {
  %key = add i32 1, 1
  switch i32 %key, label %other [ i32 1, label %other  i32 2, label %two ]
two:
  ret i32 20
other:
  ret i32 0
}

define i32 @switch.expected() {
  br label %two
two:
  ret i32 20
}

define i64 @failing_check_stays() {
  %sum = call i64 @lw.add.checked(i64 9223372036854775807, i64 1) "raises"="OverflowError"
  ret i64 %sum
}
