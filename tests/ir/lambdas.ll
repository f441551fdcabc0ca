; A wrapper gets a specialized invoker, which guards each capture that it has folded.
; RUN: hotforge-step lambdas %s | FileCheck %s

; CHECK-LABEL: define {{.*}} @hotforge_entry(
; CHECK: call void @run(ptr {{.*}}@"[[LATE:_ZN4llvm[^.]*0EEvl]].copy{{[.0-9]*}}", ptr %
; CHECK: store ptr @"[[ON_HEAP:_ZNSt17[^.]*]].copy{{[.0-9]*}}", ptr %invoker
; A number that reaches no loop is not worth code that is never unloaded.
; CHECK: call void @run(ptr {{.*}}@"_ZN4llvm12function_refIFvvEE11callback_fnI3$_2EEvl", ptr %
define void @hotforge_entry(ptr %slots) {
  %closure = alloca [2 x i64]
  %function = alloca [4 x ptr]
  %count = alloca i64
  %total = alloca i64
  store i64 7, ptr %closure
  %second = getelementptr i8, ptr %closure, i64 8
  store i64 9, ptr %second
  call void @run(ptr @"_ZN4llvm12function_refIFvvEE11callback_fnI3$_0EEvl", ptr %closure)

  store i64 5, ptr %count
  store i64 1, ptr %total
  call void @run(ptr null, ptr %count)
  %heap = call noalias ptr @allocate(i64 16)
  store ptr %count, ptr %heap
  %to_total = getelementptr i8, ptr %heap, i64 8
  store ptr %total, ptr %to_total
  store ptr %heap, ptr %function
  %invoker = getelementptr i8, ptr %function, i64 24
  store ptr @"_ZNSt17_Function_handlerIFvvE3$_1E9_M_invokeERKSt9_Any_data", ptr %invoker
  call void @run(ptr null, ptr %function)

  call void @run(ptr @"_ZN4llvm12function_refIFvvEE11callback_fnI3$_2EEvl", ptr %closure)
  ret void
}

; A load that follows an effect is folded too, and its exit goes on in mid-loop.
; CHECK: define internal void @"[[LATE]].copy
; CHECK-DAG: icmp ne i64 %{{.*}}, 7
; CHECK-DAG: icmp ne i64 %{{.*}}, 9
; CHECK-DAG: .resume"(i32 1,
; CHECK-DAG: call i1 @work(i64 7, i64 9)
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

; A capture by reference is found through the heap, though its variable has escaped. What the lambda writes is data.
; RUN: hotforge-step lambdas %s | FileCheck %s --check-prefix=HEAP --implicit-check-not=report_exit
; HEAP: define internal void @"_ZNSt17_Function_handler
; HEAP: icmp ne i64 %{{.*}}, 5
; HEAP: call i1 @work(i64 5, i64 %
define void @"_ZNSt17_Function_handlerIFvvE3$_1E9_M_invokeERKSt9_Any_data"(ptr %function) {
  %closure = load ptr, ptr %function
  %to_count = load ptr, ptr %closure
  %count = load i64, ptr %to_count
  %second = getelementptr i8, ptr %closure, i64 8
  %to_total = load ptr, ptr %second
  br label %loop
loop:
  %total = load i64, ptr %to_total
  %more = add i64 %total, %count
  store i64 %more, ptr %to_total
  %again = call i1 @work(i64 %count, i64 %total)
  br i1 %again, label %loop, label %done
done:
  ret void
}

define void @"_ZN4llvm12function_refIFvvEE11callback_fnI3$_2EEvl"(ptr %closure) {
  %number = load i64, ptr %closure
  call i1 @work(i64 %number, i64 0)
  ret void
}

declare void @run(ptr, ptr)
declare i1 @work(i64, i64)
declare ptr @allocate(i64)
