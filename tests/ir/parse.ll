; Invalid debug information is dropped, but invalid code is refused.
; RUN: hotforge-step parse %s | FileCheck %s --implicit-check-not=llvm.dbg.cu
; RUN: sed 's/add i64 %x/add i64 %y/' %s | not hotforge-step parse | FileCheck %s --check-prefix=INVALID
; CHECK: %y = add i64 %x, 1
; INVALID: the IR is invalid: Only PHI nodes may reference their own value
define i64 @kernel(i64 %x) {
  %y = add i64 %x, 1
  ret i64 %y
}
!llvm.dbg.cu = !{!0}
!0 = !{}
