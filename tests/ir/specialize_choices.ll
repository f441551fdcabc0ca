; A choice of the next place becomes a branch, so that each outcome stays known. One between a local's members does too,
; and the member that neither writes is still known. A choice of other data is a `select` again in the end.
; RUN: hotforge-step specialize --graph=0:code %s | FileCheck %s --implicit-check-not=hotforge.choice
; CHECK-DAG: select i1 %{{.*}}, ptr %left, ptr %right
; CHECK-DAG: call void @emit(i8 1,
; CHECK-DAG: call void @emit(i8 2,
; CHECK-DAG: call void @emit(i8 3,
@code = private constant [5 x i8] c"\01\02\03\00\00"
define void @hotforge_entry(ptr %code, ptr %left, ptr %right) {
entry:
  %state = alloca [3 x ptr]
  store ptr %code, ptr %state
  %flag = call i1 @test()
  %member = select i1 %flag, i64 8, i64 16
  %place = getelementptr i8, ptr %state, i64 %member
  store ptr null, ptr %place
  %start = load ptr, ptr %state
  br label %loop
loop:
  %pc = phi ptr [ %start, %entry ], [ %next, %body ]
  %op = load i8, ptr %pc
  %ends = icmp eq i8 %op, 0
  br i1 %ends, label %done, label %body
body:
  %skips = call i1 @test()
  %side = select i1 %skips, ptr %left, ptr %right
  %datum = load i64, ptr %side
  call void @emit(i8 %op, i64 %datum)
  %step = select i1 %skips, i64 2, i64 1
  %next = getelementptr i8, ptr %pc, i64 %step
  br label %loop
done:
  ret void
}
declare i1 @test()
declare void @emit(i8, i64)
