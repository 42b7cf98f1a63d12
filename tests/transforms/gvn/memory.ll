declare void @unknown()

define i32 @past_other_stores(ptr %p, ptr noalias %q) {
  %neighbour = getelementptr i32, ptr %p, i64 1
  store i32 7, ptr %p
  store i32 8, ptr %neighbour
  store i32 9, ptr %q
  %loaded = load i32, ptr %p
  ret i32 %loaded
}

define i32 @past_other_stores.expected(ptr %p, ptr noalias %q) {
  %neighbour = getelementptr i32, ptr %p, i64 1
  store i32 7, ptr %p
  store i32 8, ptr %neighbour
  store i32 9, ptr %q
  ret i32 7
}

define i32 @clobbered(ptr %p, ptr %q) {
  %inside = getelementptr i8, ptr %p, i64 3
  %a = load i32, ptr %p
  store i8 0, ptr %inside
  %b = load i32, ptr %p
  store i32 0, ptr %q
  %c = load i32, ptr %p
  call void @unknown()
  %d = load i32, ptr %p
  %e = load volatile i32, ptr %p
  ret i32 %e
}

define i32 @merged(ptr %p, i1 %c) {
entry:
  store i32 1, ptr %p
  br i1 %c, label %then, label %join
then:
  store i32 2, ptr %p
  br label %join
join:
  %loaded = load i32, ptr %p
  ret i32 %loaded
}

define i32 @merged.expected(ptr %p, i1 %c) {
entry:
  store i32 1, ptr %p
  br i1 %c, label %then, label %join
then:
  store i32 2, ptr %p
  br label %join
join:
  %loaded = phi i32 [ 1, %entry ], [ 2, %then ]
  ret i32 %loaded
}

; The caller sees the 2 if the check fails.
define void @overwritten(ptr %p, i1 %ok) {
  store i32 1, ptr %p
  store i32 2, ptr %p
  call void @lw.check(i1 %ok) "raises"="ValueError"
  store i32 3, ptr %p
  ret void
}

define void @overwritten.expected(ptr %p, i1 %ok) {
  store i32 2, ptr %p
  call void @lw.check(i1 %ok) "raises"="ValueError"
  store i32 3, ptr %p
  ret void
}

@table = constant [2 x i32] [i32 1, i32 2]

define i32 @constants_stay(ptr %p, i64 %i) {
  %entry = getelementptr i32, ptr @table, i64 %i
  %before = load i32, ptr %entry
  store i32 %before, ptr %p
  %after = load i32, ptr %entry
  ret i32 %after
}

define i32 @constants_stay.expected(ptr %p, i64 %i) {
  %entry = getelementptr i32, ptr @table, i64 %i
  %before = load i32, ptr %entry
  store i32 %before, ptr %p
  ret i32 %before
}
