; A sum is stored before the call of libm and loaded after it, so no register has to outlast the call.
; REQUIRES: x86_64
; RUN: hotforge-step sums-across-calls %s | FileCheck %s
; RUN: sed 's/@expf/@fabsf/' %s | hotforge-step sums-across-calls | FileCheck %s --check-prefix=EXACT --implicit-check-not=alloca
; CHECK: store float %sum
; CHECK: call float @expf
; CHECK: load float
; CHECK: fadd
; EXACT: fadd float %sum
declare float @expf(float)
define float @total(ptr %in) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %sum = phi float [ 0.0, %entry ], [ %more, %loop ]
  %from = getelementptr inbounds float, ptr %in, i64 %i
  %x = load float, ptr %from
  %y = call float @expf(float %x)
  %more = fadd float %sum, %y
  %next = add nuw nsw i64 %i, 1
  %again = icmp ult i64 %next, 48
  br i1 %again, label %loop, label %done
done:
  ret float %more
}
