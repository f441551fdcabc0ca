; REQUIRES: x86_64
; RUN: hotforge-step retarget --cpu=haswell %s | FileCheck %s
; A function moves to the target's processor, and rounds as it does in the host.
; CHECK: @fused({{.*}}) [[MOVED:#[0-9]+]]
; CHECK-NEXT: call double @llvm.fma.f64
define double @fused(double %x) "target-cpu"="x86-64" "target-features"="+fma" {
  %y = call double @llvm.fmuladd.f64(double %x, double %x, double %x)
  ret double %y
}
; CHECK: @unfused({{.*}}) [[MOVED]]
; CHECK-NEXT: fmul double
define double @unfused(double %x) "target-cpu"="x86-64" {
  %y = call double @llvm.fmuladd.f64(double %x, double %x, double %x)
  ret double %y
}
; With AVX, this vector would be passed in other registers than the host's.
; CHECK: @wide({{.*}}) [[KEPT:#[0-9]+]]
define void @wide(<8 x float> %x) "target-cpu"="x86-64" {
  ret void
}
; This list of clobbers holds only where no upper half of a vector is live.
; CHECK: @clobbers() [[APART:#[0-9]+]]
define void @clobbers() "target-cpu"="x86-64" {
  call void asm sideeffect "nop; vzeroupper", ""()
  ret void
}
; CHECK: @harmless({{.*}}) [[MOVED]]
define void @harmless(i64 %x) "target-cpu"="x86-64" {
  call void asm sideeffect "", "~{memory}"()
  %y = call i64 asm "rep; nop\0A\09bswapq $0 # swap", "=r,0"(i64 %x)
  ret void
}
; An intrinsic becomes a call of the function that the host's binary has for it.
; CHECK: @library(
; CHECK-NEXT: call double @own_exp(
define double @library(double %x) "target-cpu"="x86-64" {
  %y = call double @llvm.exp.f64(double %x), !hotforge.library !{ptr @own_exp}
  ret double %y
}
declare double @own_exp(double)
; CHECK: [[MOVED]] = { "inline-max-stacksize"="{{[0-9]+}}" }
; CHECK: [[KEPT]] = { {{.*}}"target-cpu"="x86-64" }
; CHECK: [[APART]] = { noinline {{.*}}"target-cpu"="x86-64" }
