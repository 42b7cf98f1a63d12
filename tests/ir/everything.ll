target datalayout = "e-p:32:32-i64:64"
target triple = "thumbv7em-unknown-none-eabihf"
source_filename = "every thing.c"
%pair = type { i8, %"inner part" }
%"inner part" = type <{ i16, [2 x double] }>
$shared = comdat any

@0 = private unnamed_addr constant [4 x i8] c"a\22\5C\00", align 1
@table = internal constant [2 x %pair] [%pair { i8 1, %"inner part" zeroinitializer }, %pair poison]
@"a b" = global ptr getelementptr (i8, ptr @table, i32 3), section "data"
@other = alias i8, ptr @0

declare i32 @printf(ptr noundef, ...) #0

define linkonce_odr fastcc zeroext i8 @shared(ptr noalias align 4 %"p q", i7 range(i7 -3, 9) %0) unnamed_addr #1 comdat {
  %slot = alloca %pair, i32 2, align 8
  %field = getelementptr inbounds nuw %pair, ptr %slot, i32 1, i32 1, i32 0
  store volatile i16 -1, ptr %field, align 1
  %2 = load atomic i8, ptr %"p q" acquire, align 1
  %3 = atomicrmw volatile umax ptr %"p q", i8 %2 seq_cst, align 1
  %4 = cmpxchg ptr %"p q", i8 %2, i8 %3 acq_rel monotonic, align 1
  %5 = extractvalue { i8, i1 } %4, 0
  %6 = tail call i32 (ptr, ...) @printf(ptr nonnull @0, i7 signext %0) #1
  call void @llvm.assume(i1 true) [ "align"(ptr %"p q", i32 4) ]
  switch i8 %5, label %7 [
    i8 1, label %done
    i8 -2, label %done
  ], !prof !0

7:
  unreachable

done:
  %result = phi i8 [ %5, %1 ], [ %5, %1 ]
  ret i8 %result
}

define <4 x float> @vectors(<4 x float> %v, <4 x i1> %mask, ptr %p, i64 %n) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %sum = phi nsz <4 x float> [ splat (float -0.000000e+00), %entry ], [ %added, %loop ]
  %loaded = call <4 x float> @llvm.masked.load.v4f32.p0(ptr align 4 %p, <4 x i1> %mask, <4 x float> zeroinitializer)
  %turned = shufflevector <4 x float> %loaded, <4 x float> %v, <4 x i32> <i32 7, i32 poison, i32 0, i32 1>
  %scaled = fmul fast <4 x float> %turned, <float 0x3FB99999A0000000, float 0x7FF4000000000000, float undef, float 2.500000e+00>
  %added = call nnan <4 x float> @llvm.minnum.v4f32(<4 x float> %sum, <4 x float> %scaled)
  %next = add nuw nsw i64 %i, 1
  %more = icmp samesign ult i64 %next, %n
  br i1 %more, label %loop, label %done, !llvm.loop !1

done:
  %wide = zext nneg i64 %i to i129
  %half = fadd half 0xH3C00, 0xH7E01
  ret <4 x float> %added
}

define i64 @kernel(ptr %a, i64 %i, i64 %n) {
  %j = call i64 @lw.subscript.i64(i64 %i, i64 %n) "raises"="IndexError" "message"="\22{0}\22 is \C3\A9\0A"
  %p = call ptr @lw.element.p0.i64.i64.i64(ptr %a, i64 %j, i64 %n, i64 8) "inbounds"
  %x = load i64, ptr %p, align 8, !range !3
  ret i64 %x
}

attributes #0 = { nofree "frame-pointer"="all" }
attributes #1 = { cold }

!0 = !{!"branch_weights", i32 4000000000, i32 1, i32 0}
!1 = distinct !{!1, !2}
!2 = !{!"llvm.loop.vectorize.width", i32 8}
!3 = !{i64 0, i64 9}
