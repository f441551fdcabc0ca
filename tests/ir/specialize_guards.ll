; A store may reach the listed member, so its load gets a guard. The exit goes on in a copy of the function, with the
; live values, and the caller leaves too.
; RUN: sed 's/; store/store/' %s | hotforge-step specialize --graph=0:node | FileCheck %s
; CHECK: remark: {{.*}} checks the member at offset 0 of node at run time
; CHECK: define {{.*}} @hotforge_entry(
; CHECK-DAG: icmp ne i64 %{{.*}}, 8
; CHECK-DAG: udiv i64 %x, 8
; CHECK-DAG: call i64 @divide{{.*}}.resume(i32 0,
; CHECK-DAG: call i64 @hotforge_entry{{.*}}.resume(i32 0,
; CHECK: define internal i64 @divide{{.*}}.resume(
; CHECK: udiv i64 %{{.*}}, %
; A callee that has had no effect before its guard needs no copy. The caller calls it again.
; RUN: hotforge-step specialize --graph=0:node %s | FileCheck %s --check-prefix=RESTART --implicit-check-not='@divide{{.*}}.resume'
; RESTART: call void @hotforge.report_exit()
; RESTART: define internal i64 @hotforge_entry{{.*}}.resume(
; RESTART: call i64 @divide(
@calls = global i64 0
@node = private constant { i64, i64 } { i64 8, i64 3 }
define i64 @hotforge_entry(ptr %node, i64 %x, i1 %patches) {
  br i1 %patches, label %patch, label %run
patch:
  store i64 %x, ptr %node
  br label %run
run:
  %quotient = call i64 @divide(ptr %node, i64 %x)
  %second = getelementptr i8, ptr %node, i64 8
  %factor = load i64, ptr %second
  %result = mul i64 %quotient, %factor
  ret i64 %result
}
define internal i64 @divide(ptr %node, i64 %x) {
  ; store i64 %x, ptr @calls
  %n = load i64, ptr %node
  %y = udiv i64 %x, %n
  ret i64 %y
}
