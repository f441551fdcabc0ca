; Only what the adapter reaches is left. Neither fusing nor folding may change a result's last bit.
; RUN: hotforge-step prepare %s | FileCheck %s --implicit-check-not=@unused --implicit-check-not=target-cpu
@unused = global i64 0
; CHECK: define internal double @kernel
; CHECK-NEXT: fmul double
; CHECK-NEXT: fadd double
; CHECK-NEXT: call double @sin({{.*}}) [[LIBM:#[0-9]+]]
define double @kernel(double %x) "target-cpu"="other" {
  %y = call double @llvm.fmuladd.f64(double %x, double %x, double %x)
  %z = call double @sin(double %y)
  ret double %z
}
; CHECK: call double @kernel({{.*}}) [[INLINE:#[0-9]+]]
define double @hotforge_entry(double %x) {
  %y = call double @kernel(double %x)
  ret double %y
}
declare double @sin(double)
; CHECK: [[LIBM]] = { nobuiltin }
; CHECK: [[INLINE]] = { alwaysinline }
