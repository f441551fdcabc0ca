; A shared local that is written once becomes a constant. One that the region writes too stays a load.
; RUN: hotforge-step regions %s | FileCheck %s
; CHECK: %sum = add i64 %so_far, 7
define void @kernel() {
  %step = alloca i64
  %total = alloca i64
  store i64 7, ptr %step
  store i64 0, ptr %total
  call void (ptr, i32, ptr, ...) @__kmpc_fork_call(ptr null, i32 2, ptr @region, ptr %step, ptr %total)
  ret void
}
define internal void @region(ptr %thread, ptr %bound, ptr %step, ptr %total) {
  %n = load i64, ptr %step
  %so_far = load i64, ptr %total
  %sum = add i64 %so_far, %n
  store i64 %sum, ptr %total
  ret void
}
declare void @__kmpc_fork_call(ptr, i32, ptr, ...)
