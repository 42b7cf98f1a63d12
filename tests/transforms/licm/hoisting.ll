; Arithmetic goes ahead of the loop, and a load behind a copy of the loop's test.
define void @scale(ptr noalias %out, ptr noalias %factor, i64 %n, i32 %k) {
entry:
  br label %header
header:
  %i = phi i64 [ 0, %entry ], [ %next, %body ]
  %more = icmp slt i64 %i, %n
  br i1 %more, label %body, label %done
body:
  %square = mul i32 %k, %k
  %loaded = load i32, ptr %factor
  %product = mul i32 %loaded, %square
  %slot = getelementptr i32, ptr %out, i64 %i
  store i32 %product, ptr %slot
  %next = add nsw i64 %i, 1
  br label %header
done:
  ret void
}

define void @scale.expected(ptr noalias %out, ptr noalias %factor, i64 %n, i32 %k) {
entry:
  %square = mul i32 %k, %k
  %any = icmp slt i64 0, %n
  br i1 %any, label %entered, label %done
header:
  %i = phi i64 [ %next, %body ], [ 0, %entered ]
  %more = icmp slt i64 %i, %n
  br i1 %more, label %body, label %done
body:
  %slot = getelementptr i32, ptr %out, i64 %i
  store i32 %product, ptr %slot
  %next = add nsw i64 %i, 1
  br label %header
done:
  ret void
entered:
  %loaded = load i32, ptr %factor
  %product = mul i32 %loaded, %square
  br label %header
}

; The first store must happen before the check fails, and the load and the division depend on the check.
define void @after_a_store(ptr noalias %out, ptr noalias %p, i1 %ok, i32 %k) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %slot = getelementptr i32, ptr %out, i32 %i
  store i32 0, ptr %slot
  call void @lw.check(i1 %ok) "raises"="ValueError"
  %loaded = load i32, ptr %p
  %quotient = udiv i32 100, %k
  %next = add i32 %i, %quotient
  %more = icmp slt i32 %next, %loaded
  br i1 %more, label %loop, label %done
done:
  ret void
}

; A choice between invariants, by an invariant, goes too, and so does what is made of it.
define void @choice(ptr %out, i64 %n, i1 %is_small, i32 %k) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %join ]
  br i1 %is_small, label %join, label %large
large:
  %half = lshr i32 %k, 1
  br label %join
join:
  %chosen = phi i32 [ %half, %large ], [ %k, %loop ]
  %square = mul i32 %chosen, %chosen
  %slot = getelementptr i32, ptr %out, i64 %i
  store i32 %square, ptr %slot
  %next = add nsw i64 %i, 1
  %more = icmp slt i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}

define void @choice.expected(ptr %out, i64 %n, i1 %is_small, i32 %k) {
entry:
  %half = lshr i32 %k, 1
  %chosen = select i1 %is_small, i32 %k, i32 %half
  %square = mul i32 %chosen, %chosen
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %join ]
  br i1 %is_small, label %join, label %large
large:
  br label %join
join:
  %slot = getelementptr i32, ptr %out, i64 %i
  store i32 %square, ptr %slot
  %next = add nsw i64 %i, 1
  %more = icmp slt i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}
