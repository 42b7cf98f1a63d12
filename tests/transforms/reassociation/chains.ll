define i32 @carried_goes_last(i32 %a, i32 %b) {
entry:
  br label %loop
loop:
  %x = phi i32 [ 1, %entry ], [ %second, %loop ]
  %twice = shl i32 %x, 1
  %first = add nsw i32 %twice, %a
  %second = add nsw i32 %first, %b
  %more = icmp slt i32 %second, 100
  br i1 %more, label %loop, label %done
done:
  ret i32 %second
}

define i32 @carried_goes_last.expected(i32 %a, i32 %b) {
entry:
  br label %loop
loop:
  %x = phi i32 [ 1, %entry ], [ %second, %loop ]
  %twice = shl i32 %x, 1
  %early = add i32 %a, %b
  %second = add i32 %twice, %early
  %more = icmp slt i32 %second, 100
  br i1 %more, label %loop, label %done
done:
  ret i32 %second
}
