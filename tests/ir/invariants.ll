; The guard and the loads from the node go ahead of the loop. The column's pointer is loaded only once the guard has
; passed, and the node is checked against the whole output.
; RUN: hotforge-step invariants %s | FileCheck %s
; CHECK: %op = load i32, ptr %node
; CHECK: br i1 %is_add, label
; CHECK: %column = load ptr
; CHECK: mul i64 %{{.*}}, 8
; CHECK: %op.overlapping = load i32, ptr %node
; CHECK: br i1 %is_add.overlapping
; A call that may write the node leaves the loop as it is.
; RUN: sed 's/; call/call/' %s | hotforge-step invariants | FileCheck %s --check-prefix=SAME
; So does a store to the member that the guard reads.
; RUN: sed 's/; store/store/' %s | hotforge-step invariants | FileCheck %s --check-prefix=SAME
; And so does a store whose range is not known.
; RUN: sed 's/ptr %out, i64 %i/ptr %out, i64 %x/' %s | hotforge-step invariants | FileCheck %s --check-prefix=SAME
; SAME-NOT: overlapping
declare void @trace() nounwind willreturn

define i64 @rows(ptr %node, ptr %out, i64 %count) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %body ]
  %op = load i32, ptr %node
  %is_add = icmp eq i32 %op, 2
  br i1 %is_add, label %body, label %exit
body:
  %member = getelementptr i8, ptr %node, i64 8
  %column = load ptr, ptr %member
  %from = getelementptr inbounds i64, ptr %column, i64 %i
  %x = load i64, ptr %from
  %to = getelementptr inbounds i64, ptr %out, i64 %i
  store i64 %x, ptr %to
  ; call void @trace()
  ; store i32 3, ptr %node
  %next = add nuw nsw i64 %i, 1
  %more = icmp ult i64 %next, %count
  br i1 %more, label %loop, label %done
exit:
  ret i64 %i
done:
  ret i64 -1
}
