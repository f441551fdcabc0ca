; RUN: hotforge-step barriers %s | FileCheck %s
@flag = external global i1
declare void @relax()
; CHECK-LABEL: @waits(
; CHECK: body:
; CHECK-NEXT: call void asm sideeffect "", "X,~{memory}"(ptr null)
define void @waits() {
entry:
  br label %body
body:
  call void @relax()
  %over = load i1, ptr @flag
  br i1 %over, label %end, label %body
end:
  ret void
}
; Without a barrier, LLVM would remove this loop once it is empty.
; CHECK-LABEL: @never_ends(
; CHECK: asm
define void @never_ends() mustprogress {
entry:
  br label %body
body:
  call void @relax()
  br label %body
}
; CHECK-LABEL: @counts(
; CHECK-NOT: asm
define void @counts(i64 %n) {
entry:
  br label %body
body:
  %i = phi i64 [ 0, %entry ], [ %next, %body ]
  call void @relax()
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %body, label %end
end:
  ret void
}
; CHECK-LABEL: @releases(
; CHECK-NEXT: asm
; CHECK-NEXT: store volatile
; CHECK-NEXT: asm
define void @releases(ptr %lock) {
  store volatile i32 0, ptr %lock
  ret void
}
; An empty method is no barrier.
; CHECK-LABEL: @empty_method(
; CHECK-NEXT: ret void
define void @empty_method(ptr %this) {
  ret void
}
