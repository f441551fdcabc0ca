; RUN: hotforge-step needless-barriers %s | FileCheck %s
; One of the joined tests reads a flag that the loop does not write.
; CHECK-LABEL: @can_be_cancelled(
; CHECK: asm
define void @can_be_cancelled(ptr %flag, i64 %n) {
entry:
  br label %body
body:
  %i = phi i64 [ 0, %entry ], [ %next, %body ]
  call void asm sideeffect "", "~{memory}"() "hotforge.tentative"
  %cancelled = load i1, ptr %flag
  %next = add i64 %i, 1
  %done = icmp eq i64 %next, %n
  %over = or i1 %done, %cancelled
  br i1 %over, label %end, label %body
end:
  ret void
}
; This loop changes what it tests. The barrier that is not tentative stays.
; CHECK-LABEL: @iterates(
; CHECK-NOT: "~{memory}"
; CHECK: asm sideeffect "nop"
define void @iterates(ptr %position) {
entry:
  br label %body
body:
  call void asm sideeffect "", "~{memory}"() "hotforge.tentative"
  %left = load i64, ptr %position
  %next = add i64 %left, -1
  store i64 %next, ptr %position
  %done = icmp eq i64 %next, 0
  br i1 %done, label %end, label %body
end:
  call void asm sideeffect "nop", "~{memory}"()
  ret void
}
