; A held loop is released, but kept from the vectorizer if it steps over rows. Its 64 products ask for wide vectors.
; RUN: hotforge-step release-loops %s | FileCheck %s --implicit-check-not=held --implicit-check-not=unroll.disable
; CHECK: "prefer-vector-width"="512"
; CHECK: !"llvm.loop.isvectorized", i32 1
; The source's own width comes first.
; RUN: sed 's/nounwind/"prefer-vector-width"="128"/' %s | hotforge-step release-loops | FileCheck %s --check-prefix=OWN
; OWN: "prefer-vector-width"="128"
define void @rows(ptr %out, float %x) nounwind {
entry:
  br label %outer
outer:
  br label %loop
loop:
  %i = phi i64 [ 0, %outer ], [ %next, %loop ]
  %to = getelementptr inbounds [100 x float], ptr %out, i64 %i
  %product = fmul contract float %x, %x
  store float %product, ptr %to
  %next = add nuw nsw i64 %i, 1
  %more = icmp ult i64 %next, 64
  br i1 %more, label %loop, label %done, !llvm.loop !0
done:
  br label %outer
}
!0 = distinct !{!0, !{!"hotforge.held"}, !{!"llvm.loop.unroll.disable"}, !{!"hotforge.was_outer", i32 1}}
