; A copy shares the host's variables and functions. Only a constant shows its contents.
; RUN: hotforge-step import %s | FileCheck %s
; CHECK: @calls = external global i64
; CHECK: @table = available_externally constant i64 5
; CHECK: declare {{.*}}void @helper(
; CHECK: define {{.*}}void @hotforge_entry()
@calls = internal global i64 0
@table = internal constant i64 5
define internal void @helper(ptr %a, ptr %b) {
  ret void
}
define void @hotforge_entry(ptr %slots) {
  call void @helper(ptr @calls, ptr @table)
  ret void
}
