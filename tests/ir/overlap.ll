; Two ranges of 64 bytes get a check. Only the version for arrays that are apart has alias scopes.
; RUN: hotforge-step overlap %s | FileCheck %s
; CHECK: [[PAST:%.*]] = add i64 %{{.*}}, 63
; CHECK: icmp uge i64 [[PAST]], 127
; CHECK: store i32 %x.overlapping, ptr %to.overlapping, align 4{{$}}
; CHECK: store i32 %x, ptr %to, align 4, !alias.scope !{{[0-9]+}}, !noalias
; A volatile access leaves the nest as it is.
; RUN: sed 's/= load/& volatile/' %s | hotforge-step overlap | FileCheck %s --check-prefix=VOLATILE
; VOLATILE: store i32 %x, ptr %to, align 4{{$}}
define void @copy(ptr %out, ptr %in) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %from = getelementptr inbounds i32, ptr %in, i64 %i
  %to = getelementptr inbounds i32, ptr %out, i64 %i
  %x = load i32, ptr %from
  store i32 %x, ptr %to
  %next = add nuw nsw i64 %i, 1
  %more = icmp ult i64 %next, 16
  br i1 %more, label %loop, label %done
done:
  ret void
}
