; A loop that writes an array is held back. After the checks, a short one is left to LLVM again.
; RUN: hotforge-step unrolling %s | FileCheck %s
; RUN: sed 's/%next, 4/%next, 16/' %s | hotforge-step unrolling --after-checks | FileCheck %s
; RUN: hotforge-step unrolling --after-checks %s | FileCheck %s --check-prefix=SHORT --implicit-check-not=held
; CHECK: label %done, !llvm.loop
; CHECK: !{!"hotforge.held"}
; CHECK: !{!"llvm.loop.unroll.disable"}
; SHORT: define void @fill
define void @fill(ptr %out) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %to = getelementptr inbounds i32, ptr %out, i64 %i
  store i32 1, ptr %to
  %next = add nuw nsw i64 %i, 1
  %more = icmp ult i64 %next, 4
  br i1 %more, label %loop, label %done
done:
  ret void
}
