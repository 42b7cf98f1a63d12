; run: sum(5) == 10
; Only the slots that change in the loop get phis, and only where they are live.
define i32 @sum(i32 %n) {
entry:
  %limit = alloca i32
  %total = alloca i32
  %i = alloca i32
  %scratch = alloca i32
  store i32 %n, ptr %limit
  store i32 0, ptr %total
  store i32 0, ptr %i
  br label %test
test:
  %at = load i32, ptr %i
  %stop = load i32, ptr %limit
  %more = icmp slt i32 %at, %stop
  br i1 %more, label %body, label %done
body:
  %old = load i32, ptr %total
  store i32 %old, ptr %scratch
  %copy = load i32, ptr %scratch
  %new = add i32 %copy, %at
  store i32 %new, ptr %total
  %next = add i32 %at, 1
  store i32 %next, ptr %i
  br label %test
done:
  %result = load i32, ptr %total
  ret i32 %result
}

define i32 @sum.expected(i32 %n) {
entry:
  br label %test
test:
  %total = phi i32 [ 0, %entry ], [ %new, %body ]
  %i = phi i32 [ 0, %entry ], [ %next, %body ]
  %more = icmp slt i32 %i, %n
  br i1 %more, label %body, label %done
body:
  %new = add i32 %total, %i
  %next = add i32 %i, 1
  br label %test
done:
  ret i32 %total
}

; Storing back what was loaded is no new value.
define i32 @stored_back(i32 %x, i1 %c) {
entry:
  %slot = alloca i32
  store i32 %x, ptr %slot
  br label %loop
loop:
  %same = load i32, ptr %slot
  store i32 %same, ptr %slot
  br i1 %c, label %loop, label %done
done:
  ret i32 %same
}

define i32 @stored_back.expected(i32 %x, i1 %c) {
entry:
  br label %loop
loop:
  br i1 %c, label %loop, label %done
done:
  ret i32 %x
}

; The only store follows the load, which sees it on the next trip.
define i32 @stored_later(i1 %c) {
entry:
  %slot = alloca i32
  br label %loop
loop:
  %old = load i32, ptr %slot
  %new = or i32 %old, 1
  store i32 %new, ptr %slot
  br i1 %c, label %loop, label %done
done:
  ret i32 %old
}

define i32 @stored_later.expected(i1 %c) {
entry:
  br label %loop
loop:
  %old = phi i32 [ 0, %entry ], [ %new, %loop ]
  %new = or i32 %old, 1
  br i1 %c, label %loop, label %done
done:
  ret i32 %old
}
