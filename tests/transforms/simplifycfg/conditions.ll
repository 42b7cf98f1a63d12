declare void @work()

; 3/4 of 1/3 is 3 in 12.
define void @both(i1 %a, i32 %x) {
  br i1 %a, label %second, label %done, !prof !{!"branch_weights", i32 3, i32 1}
second:
  %b = icmp sgt i32 %x, 0
  br i1 %b, label %then, label %done, !prof !{!"branch_weights", i32 1, i32 2}
then:
  call void @work()
  br label %done
done:
  ret void
}

define void @both.expected(i1 %a, i32 %x) {
  %b = icmp sgt i32 %x, 0
  %both = select i1 %a, i1 %b, i1 false
  br i1 %both, label %then, label %done, !prof !{!"branch_weights", i32 3, i32 9}
then:
  call void @work()
  br label %done
done:
  ret void
}

; `while i < n and x != i` keeps the exit that counts its trips.
; run: while_and(9, 4) == 4
define i32 @while_and(i32 %n, i32 %x) {
entry:
  br label %header
header:
  %i = phi i32 [ 0, %entry ], [ %next, %body ]
  %inside = icmp slt i32 %i, %n
  br i1 %inside, label %second, label %test
second:
  %differs = icmp ne i32 %x, %i
  br label %test
test:
  %both = phi i1 [ false, %header ], [ %differs, %second ]
  br i1 %both, label %body, label %done
body:
  %next = add i32 %i, 1
  br label %header
done:
  ret i32 %i
}

define i32 @while_and.expected(i32 %n, i32 %x) {
entry:
  br label %header
header:
  %i = phi i32 [ 0, %entry ], [ %next, %body ]
  %inside = icmp slt i32 %i, %n
  br i1 %inside, label %second, label %done
second:
  %differs = icmp ne i32 %x, %i
  br i1 %differs, label %body, label %done
body:
  %next = add i32 %i, 1
  br label %header
done:
  ret i32 %i
}
