; With mask registers, 13 sums stay in one vector, and only 13 numbers of each row are read.
; REQUIRES: x86_64
; RUN: hotforge-step optimize --cpu=znver4 %s | FileCheck %s --implicit-check-not=alloca
; RUN: hotforge-step optimize --cpu=haswell %s | FileCheck %s --check-prefix=NARROW --implicit-check-not=masked
; RUN: sed 's/^  ; ESCAPE//' %s | hotforge-step optimize --cpu=znver4 | FileCheck %s --check-prefix=SHARED
; CHECK: @llvm.masked.load.v16f32
; CHECK: fadd <16 x float>
; NARROW: fadd <8 x float>
; Another thread may own the last three elements of an array that has escaped.
; SHARED-NOT: store <16 x float>
; SHARED: @llvm.masked.store.v16f32
declare void @share(ptr)
define void @hotforge_entry(ptr noalias %in, ptr noalias %out, i64 %rows) {
entry:
  %sums = alloca [16 x float]
  ; ESCAPE call void @share(ptr %sums)
  call void @llvm.memset.p0.i64(ptr %sums, i8 0, i64 52, i1 false)
  br label %row
row:
  %i = phi i64 [ 0, %entry ], [ %next_row, %row_end ]
  br label %column
column:
  %j = phi i64 [ 0, %row ], [ %next, %column ]
  %from = getelementptr inbounds [13 x float], ptr %in, i64 %i, i64 %j
  %to = getelementptr inbounds float, ptr %sums, i64 %j
  %x = load float, ptr %from
  %sum = load float, ptr %to
  %more = fadd float %sum, %x
  store float %more, ptr %to
  %next = add nuw nsw i64 %j, 1
  %is_last = icmp eq i64 %next, 13
  br i1 %is_last, label %row_end, label %column
row_end:
  %next_row = add nuw nsw i64 %i, 1
  %is_done = icmp eq i64 %next_row, %rows
  br i1 %is_done, label %end, label %row
end:
  call void @llvm.memcpy.p0.p0.i64(ptr %out, ptr %sums, i64 52, i1 false)
  ret void
}
