; The specializer folds the graph, and LLVM then inlines the helper and makes a shift of the division.
; RUN: hotforge-step optimize --graph=0:divisor %s | FileCheck %s
; CHECK: @hotforge_entry(
; CHECK-NOT: {{load|call}}
; CHECK: lshr i64 %x, 3
@divisor = private constant i64 8
define i64 @hotforge_entry(ptr %node, i64 %x) {
  %y = call i64 @divide(ptr %node, i64 %x)
  ret i64 %y
}
define internal i64 @divide(ptr %node, i64 %x) {
  %n = load i64, ptr %node
  %y = udiv i64 %x, %n
  ret i64 %y
}
