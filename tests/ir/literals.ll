; RUN: hotforge-step literals %s | FileCheck %s
; CHECK: store i64 1, {{.*}} !hotforge.literal
; CHECK-NEXT: store i64 %x, ptr %p, align {{[0-9]+$}}
; CHECK-NEXT: call void %p(i64 "hotforge.literal" 2, i64 %x, i64 poison)
define void @kernel(ptr %p, i64 %x) {
  store i64 1, ptr %p
  store i64 %x, ptr %p
  call void %p(i64 2, i64 %x, i64 poison)
  ret void
}
