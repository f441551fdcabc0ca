; A shared local that no thread writes is known in the region, and so is the graph that it leads to. One that the region
; writes stays a load.
; RUN: hotforge-step specialize --graph=0:step %s | FileCheck %s
; CHECK: [[SO_FAR:%.*]] = load i64
; CHECK-NEXT: add i64 [[SO_FAR]], 7
@step = private constant i64 7
define void @hotforge_entry(ptr %node) {
  %step = alloca ptr
  %total = alloca i64
  store ptr %node, ptr %step
  store i64 0, ptr %total
  call void (ptr, i32, ptr, ...) @__kmpc_fork_call(ptr null, i32 2, ptr @region, ptr %step, ptr %total)
  ret void
}
define internal void @region(ptr %thread, ptr %bound, ptr %step, ptr %total) {
  %node = load ptr, ptr %step
  %n = load i64, ptr %node
  %so_far = load i64, ptr %total
  %sum = add i64 %so_far, %n
  store i64 %sum, ptr %total
  ret void
}
declare void @__kmpc_fork_call(ptr, i32, ptr, ...)
