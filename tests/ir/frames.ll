; RUN: hotforge-step frames %s | FileCheck %s
; CHECK: @size(
; CHECK-NEXT: ret i64 -1
define i64 @size(ptr %object) {
  %bytes = call i64 @llvm.objectsize.i64.p0(ptr %object, i1 false, i1 true, i1 false)
  ret i64 %bytes
}
; CHECK: noinline
; CHECK-NEXT: @top_of_stack(
define ptr @top_of_stack() {
  %frame = call ptr @llvm.frameaddress.p0(i32 0)
  ret ptr %frame
}
; CHECK-NOT: noinline
; CHECK: @overflows(
define i1 @overflows(ptr %limit) {
  %frame = call ptr @llvm.frameaddress.p0(i32 0)
  %below = icmp ult ptr %frame, %limit
  ret i1 %below
}
; CHECK: @catches(
; CHECK-NEXT: %local = alloca
; CHECK-NEXT: asm sideeffect "", "X,~{memory}"(ptr %local)
define void @catches(ptr %buffer) {
  %local = alloca i64
  call i32 @setjmp(ptr %buffer)
  ret void
}
declare i32 @setjmp(ptr) returns_twice
