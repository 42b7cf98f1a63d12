; The start value counts once, whatever the numbers of lanes and parts.
; run: xor_from(40854, 5) == 40850
; run: xor_from(1, 102) == 0
define i32 @xor_from(i32 %start, i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %held = phi i32 [ %start, %entry ], [ %mixed, %loop ]
  %mixed = xor i32 %held, %i
  %next = add nsw i32 %i, 1
  %again = icmp slt i32 %next, %n
  br i1 %again, label %loop, label %exit
exit:
  ret i32 %mixed
}

; The source never overflows, but one lane's share of this sum does, so `nsw` must go.
; run: alternating(100) == 0
; run: alternating(101) == 100
define i8 @alternating(i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %total = phi i8 [ 0, %entry ], [ %sum, %loop ]
  %is_odd = trunc i32 %i to i1
  %term = select i1 %is_odd, i8 -100, i8 100
  %sum = add nsw i8 %total, %term
  %next = add nuw nsw i32 %i, 1
  %done = icmp eq i32 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret i8 %sum
}

; A signed saturating sum depends on its order, so it goes lane by lane.
; run: saturating(64) == 27
define i8 @saturating(i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %total = phi i8 [ 100, %entry ], [ %sum, %loop ]
  %is_odd = trunc i32 %i to i1
  %term = select i1 %is_odd, i8 -100, i8 100
  %sum = call i8 @llvm.sadd.sat(i8 %total, i8 %term)
  %next = add nuw nsw i32 %i, 1
  %done = icmp eq i32 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret i8 %sum
}
