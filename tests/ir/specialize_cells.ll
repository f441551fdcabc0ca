; A cursor that is in a local variable, and that a callee moves, stays known.
; RUN: hotforge-step specialize --graph=0:digits %s | FileCheck %s --implicit-check-not='load i8'
; CHECK: call void @emit(i8 52)
; CHECK: call void @emit(i8 50)
; CHECK-NOT: call void @emit
@digits = private constant [3 x i8] c"42\00"
define void @hotforge_entry(ptr %text) {
entry:
  %cursor = alloca ptr
  store ptr %text, ptr %cursor
  br label %loop
loop:
  %letter = call i8 @next(ptr %cursor)
  %ends = icmp eq i8 %letter, 0
  br i1 %ends, label %done, label %body
body:
  call void @emit(i8 %letter)
  br label %loop
done:
  ret void
}
define internal i8 @next(ptr %cursor) {
  %at = load ptr, ptr %cursor
  %letter = load i8, ptr %at
  %after = getelementptr i8, ptr %at, i64 1
  store ptr %after, ptr %cursor
  ret i8 %letter
}
declare void @emit(i8)
