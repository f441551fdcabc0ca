; The adapter passes the constants, and the prototype must be the declared one.
; RUN: hotforge-step lower --result=i64 --parameters=i64,i64=7 %s | FileCheck %s
; RUN: not hotforge-step lower --result=i64 --parameters=pointer,i64 %s | FileCheck %s --check-prefix=WRONG
; CHECK: define i64 @hotforge_entry(i64 %0, i64 %1)
; CHECK-NEXT: call i64 @kernel(i64 %0, i64 7)
; WRONG: is i64 (i64, i64), but the program's declaration needs i64 (ptr, i64)
define i64 @kernel(i64 %x, i64 %n) {
  ret i64 %n
}
