; RUN: hotforge-step result-in-local %s | FileCheck %s
; CHECK: [[LOCAL:%.*]] = alloca [8 x i8]
; CHECK: store ptr %data, ptr [[LOCAL]]
; CHECK-NEXT: call void @llvm.memcpy{{.*}} %result, {{.*}} [[LOCAL]], i64 8,
define void @owns_memory(ptr %result) {
  %data = call noalias ptr @malloc(i64 64)
  store ptr %data, ptr %result
  ret void
}
; A result whose address is kept cannot be moved.
; CHECK-LABEL: @points_to_itself
; CHECK: store ptr %data, ptr %result
define void @points_to_itself(ptr %result) {
  %data = call noalias ptr @malloc(i64 64)
  store ptr %data, ptr %result
  store ptr %result, ptr %data
  ret void
}
declare ptr @malloc(i64)
