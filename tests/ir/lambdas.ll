; A wrapper gets a copy of its function, which checks the capture that it expects.
; RUN: hotforge-step lambdas %s | FileCheck %s
; CHECK: call void @run(ptr {{.*}}@"[[HOST:_ZN4llvm[^.]*]].copy", ptr %
define void @hotforge_entry(ptr %slots) {
  %closure = alloca [2 x i64]
  store i64 7, ptr %closure
  %second = getelementptr i8, ptr %closure, i64 8
  store i64 9, ptr %second
  call void @run(ptr @"_ZN4llvm12function_refIFvvEE11callback_fnI3$_0EEvl", ptr %closure)
  ret void
}
; CHECK: icmp ne i64 %{{.*}}, 7
; CHECK: call void @"[[HOST]]"(
; After an effect the function cannot start again, so a later load stays.
; CHECK: [[LATE:%.*]] = load i64
; CHECK: call i1 @work(i64 7, i64 [[LATE]])
define void @"_ZN4llvm12function_refIFvvEE11callback_fnI3$_0EEvl"(ptr %closure) {
  %early = load i64, ptr %closure
  %second = getelementptr i8, ptr %closure, i64 8
  br label %loop
loop:
  %late = load i64, ptr %second
  %again = call i1 @work(i64 %early, i64 %late)
  br i1 %again, label %loop, label %done
done:
  ret void
}
declare void @run(ptr, ptr)
declare i1 @work(i64, i64)
