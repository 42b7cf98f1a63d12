; A lane that is off must not divide by zero.
; run: guarded_division(20) == 4830
define i32 @guarded_division(i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %latch ]
  %total = phi i32 [ 0, %entry ], [ %sum, %latch ]
  %divisor = urem i32 %i, 3
  %is_zero = icmp eq i32 %divisor, 0
  br i1 %is_zero, label %latch, label %divide
divide:
  %quotient = sdiv i32 483, %divisor
  br label %latch
latch:
  %term = phi i32 [ 0, %loop ], [ %quotient, %divide ]
  %sum = add i32 %total, %term
  %next = add nsw i32 %i, 1
  %again = icmp slt i32 %next, %n
  br i1 %again, label %loop, label %exit
exit:
  %rounded = add i32 %sum, 3
  ret i32 %rounded
}

; The search may stop anywhere, and its bound is past the table, so reading ahead must stop at the table's end.
; run: find(9) == 10
; run: find(3) == 2
@table = constant [11 x i8] c"\01\02\03\04\05\06\07\08\00\00\09"
define i64 @find(i8 %wanted) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %address = getelementptr i8, ptr @table, i64 %i
  %value = load i8, ptr %address
  %is_it = icmp eq i8 %value, %wanted
  br i1 %is_it, label %exit, label %latch
latch:
  %next = add nuw nsw i64 %i, 1
  %again = icmp ne i64 %next, 1000
  br i1 %again, label %loop, label %exit
exit:
  %found = phi i64 [ %i, %loop ], [ -1, %latch ]
  ret i64 %found
}

; A pointer induction, a narrow induction that wraps, and a switch.
; run: fill(92) == 276
; run: fill(90) == 14
define i16 @fill(i64 %n) {
entry:
  %cells = alloca [92 x i16]
  %end = getelementptr i16, ptr %cells, i64 %n
  br label %loop
loop:
  %cell = phi ptr [ %cells, %entry ], [ %following, %latch ]
  %triple = phi i8 [ 3, %entry ], [ %next, %latch ]
  %wide = zext i8 %triple to i16
  switch i8 %triple, label %latch [ i8 20, label %carry
                                    i8 17, label %carry ]
carry:
  %carried = add i16 %wide, 256
  br label %latch
latch:
  %value = phi i16 [ %wide, %loop ], [ %carried, %carry ]
  store i16 %value, ptr %cell
  %next = add i8 %triple, 3
  %following = getelementptr inbounds i16, ptr %cell, i64 1
  %again = icmp ne ptr %following, %end
  br i1 %again, label %loop, label %exit
exit:
  %last = getelementptr i16, ptr %end, i64 -1
  %result = load i16, ptr %last
  ret i16 %result
}
