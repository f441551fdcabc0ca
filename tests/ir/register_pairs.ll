; RUN: hotforge-step register-pairs %s | FileCheck %s
target triple = "aarch64-unknown-linux-gnu"
; CHECK-DAG: define void @split(ptr %0, i64 %1, i64 %2)
; CHECK-DAG: call void %0(i64 %{{[0-9]+}}, i64 %{{[0-9]+}})
define void @split(ptr %callee, [2 x i64] %view) {
  call void %callee([2 x i64] %view)
  ret void
}
; A pair that finds one register left goes to the stack whole.
; CHECK-DAG: define void @on_stack({{.*}}, [2 x i64] %view)
define void @on_stack(i64, i64, i64, i64, i64, i64, i64, [2 x i64] %view) {
  ret void
}
