; A search that loads its best element again stays a loop, unless it is very short.
; RUN: hotforge-step unrolling --after-checks %s | FileCheck %s
; RUN: sed 's/%next, 15/%next, 4/' %s | hotforge-step unrolling --after-checks | FileCheck %s --check-prefix=SHORT --implicit-check-not=held
; CHECK: !{!"llvm.loop.unroll.disable"}
; SHORT: define i64 @least
define i64 @least(ptr %in) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 1, %entry ], [ %next, %loop ]
  %best = phi i64 [ 0, %entry ], [ %better, %loop ]
  %at_i = getelementptr inbounds float, ptr %in, i64 %i
  %at_best = getelementptr inbounds float, ptr %in, i64 %best
  %x = load float, ptr %at_i
  %y = load float, ptr %at_best
  %is_less = fcmp olt float %x, %y
  %better = select i1 %is_less, i64 %i, i64 %best
  %next = add nuw nsw i64 %i, 1
  %again = icmp ult i64 %next, 15
  br i1 %again, label %loop, label %done
done:
  ret i64 %better
}
