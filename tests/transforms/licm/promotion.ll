define void @total(ptr %total, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %old = load i64, ptr %total
  %new = add i64 %old, %i
  store i64 %new, ptr %total
  %next = add i64 %i, 1
  %more = icmp slt i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}

define void @total.expected(ptr %total, i64 %n) {
entry:
  %first = load i64, ptr %total
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %old = phi i64 [ %first, %entry ], [ %new, %loop ]
  %new = add i64 %old, %i
  %next = add i64 %i, 1
  %more = icmp slt i64 %next, %n
  br i1 %more, label %loop, label %store
done:
  ret void
store:
  store i64 %new, ptr %total
  br label %done
}

; The caller sees the total so far if the check fails, so the store stays.
define void @with_a_check(ptr %total) {
entry:
  br label %loop
loop:
  %old = load i64, ptr %total
  %new = call i64 @lw.add.checked(i64 %old, i64 %old) "raises"="OverflowError"
  store i64 %new, ptr %total
  %more = icmp ne i64 %new, 0
  br i1 %more, label %loop, label %done
done:
  ret void
}

define void @with_a_check.expected(ptr %total) {
entry:
  %first = load i64, ptr %total
  br label %loop
loop:
  %old = phi i64 [ %first, %entry ], [ %new, %loop ]
  %new = call i64 @lw.add.checked(i64 %old, i64 %old) "raises"="OverflowError"
  store i64 %new, ptr %total
  %more = icmp ne i64 %new, 0
  br i1 %more, label %loop, label %done
done:
  ret void
}

; The source may never store, and so neither may we.
define void @conditional_store(ptr %flag, i64 %n, i64 %wanted) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %found = icmp eq i64 %i, %wanted
  br i1 %found, label %then, label %latch
then:
  store i8 1, ptr %flag
  br label %latch
latch:
  %next = add i64 %i, 1
  %more = icmp slt i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}
