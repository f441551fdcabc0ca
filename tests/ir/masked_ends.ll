; A short loop ends with a masked vector, unless its count fills whole ones, it would soon load what it has stored,
; or it would divide by the zeros in its unused lanes.
; REQUIRES: x86_64
; RUN: hotforge-step release-loops --cpu=znver4 %s | FileCheck %s
; RUN: hotforge-step release-loops --cpu=haswell %s | not grep predicate
; RUN: sed 's/, 23$/, 32/' %s | hotforge-step release-loops --cpu=znver4 | not grep predicate
; RUN: sed 's/load float, ptr %from/load float, ptr %to/' %s | hotforge-step release-loops --cpu=znver4 | not grep predicate
; RUN: sed 's/fneg float/fdiv float 1.0,/' %s | hotforge-step release-loops --cpu=znver4 | not grep predicate
; CHECK: llvm.loop.vectorize.predicate.enable
define void @negate(ptr noalias %in, ptr noalias %out) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %from = getelementptr inbounds float, ptr %in, i64 %i
  %to = getelementptr inbounds float, ptr %out, i64 %i
  %x = load float, ptr %from
  %y = fneg float %x
  store float %y, ptr %to
  %next = add nuw nsw i64 %i, 1
  %is_last = icmp eq i64 %next, 23
  br i1 %is_last, label %end, label %loop
end:
  ret void
}
