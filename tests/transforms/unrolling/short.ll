; run: nested(1) == 4096
define i32 @nested(i32 %seed) {
entry:
  br label %outer
outer:
  %start = phi i32 [ %seed, %entry ], [ %x, %latch ]
  br label %inner
inner:
  %x = phi i32 [ %start, %outer ], [ %shifted, %body ]
  %k = phi i32 [ 1, %outer ], [ %next, %body ]
  %more = icmp slt i32 %k, 3
  br i1 %more, label %body, label %latch
body:
  %shifted = shl i32 %x, %k
  %next = add nsw i32 %k, 1
  br label %inner
latch:
  %again = icmp slt i32 %x, 1000
  br i1 %again, label %outer, label %done
done:
  ret i32 %x
}

define i32 @nested.expected(i32 %seed) {
entry:
  br label %outer
outer:
  %start = phi i32 [ %seed, %entry ], [ %second, %outer ]
  %first = shl i32 %start, 1
  %second = shl i32 %first, 2
  %again = icmp slt i32 %second, 1000
  br i1 %again, label %outer, label %done
done:
  ret i32 %second
}
