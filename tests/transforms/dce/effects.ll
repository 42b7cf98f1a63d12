declare void @unknown()
declare double @sin(double) memory(none) nounwind willreturn

; An unused cycle goes, and so do an unused load and pure call.
define void @unused(ptr %p, i1 %again) {
entry:
  %loaded = load double, ptr %p
  %sine = call double @sin(double %loaded)
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %next = add i32 %i, 1
  br i1 %again, label %loop, label %done
done:
  ret void
}

define void @unused.expected(ptr %p, i1 %again) {
entry:
  br label %loop
loop:
  br i1 %again, label %loop, label %done
done:
  ret void
}

define void @effects_stay(ptr %p, i64 %i) {
  %volatile = load volatile i32, ptr %p
  %atomic = load atomic i32, ptr %p acquire, align 4
  %may_raise = call i64 @lw.add.checked(i64 %i, i64 1) "raises"="OverflowError"
  call void @unknown()
  ret void
}
