; The code is for the named processor, reaches the host's data through a table, and does not fuse unasked.
; REQUIRES: x86_64
; RUN: hotforge-step emit --cpu=haswell %s | FileCheck %s
; CHECK-DAG: bias@GOTPCREL(%rip)
; CHECK-DAG: vmulsd
; CHECK: vaddsd
@bias = external global double
define double @kernel(double %x) {
  %bias = load double, ptr @bias
  %square = fmul double %x, %x
  %sum = fadd double %square, %bias
  ret double %sum
}
