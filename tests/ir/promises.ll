; RUN: hotforge-step promises %s | FileCheck %s
; A value that leaves its function promises nothing, and nor does one that is compared.
; CHECK: define i32 @leaves(ptr %p, i32 %a, i32 %b)
; CHECK-NEXT: %product = mul i32
; CHECK-NEXT: %sum = add i32
; CHECK-NEXT: %member = getelementptr i8
; CHECK-NEXT: %new = call ptr @own_allocator(ptr %member)
; CHECK-NEXT: call noalias nonnull ptr @_Znwm(i64 noundef 8)
define noundef range(i32 0, 9) i32 @leaves(ptr noundef nonnull align 8 dereferenceable(8) %p, i32 %a, i32 %b) {
  %product = mul nsw i32 %a, 31
  %sum = add nsw i32 %product, %b
  %member = getelementptr inbounds i8, ptr %p, i64 8
  %new = call noalias ptr @own_allocator(ptr noundef nonnull %member)
  call noalias nonnull ptr @_Znwm(i64 noundef 8)
  ret i32 %sum
}
; CHECK: declare ptr @own_allocator(ptr)
declare noalias ptr @own_allocator(ptr nonnull)
declare ptr @_Znwm(i64)
; Counters and indices keep their promises, and a struct on the stack its place.
; CHECK: @loop(ptr byval(i64) align 16 %copy
; CHECK: %index = mul nsw i32
; CHECK: getelementptr inbounds
; CHECK: %next = add nsw i32
define void @loop(ptr byval(i64) align 16 %copy, ptr %out, i32 %n) {
entry:
  br label %body
body:
  %i = phi i32 [ 0, %entry ], [ %next, %body ]
  %index = mul nsw i32 %i, %n
  %place = getelementptr inbounds i32, ptr %out, i32 %index
  store i32 %i, ptr %place
  %next = add nsw i32 %i, 1
  %more = icmp slt i32 %next, %n
  br i1 %more, label %body, label %end
end:
  ret void
}
; A product is rounded before it leaves, and may be a NaN.
; CHECK: @product(
; CHECK-NEXT: fmul reassoc double
define double @product(double %a, double %b) {
  %y = fmul reassoc nnan ninf contract double %a, %b
  ret double %y
}
; CHECK: @out_of_range(
; CHECK-NEXT: %whole = fptosi
; CHECK-NEXT: [[FROZEN:%.*]] = freeze i32 %whole
; CHECK-NEXT: [[COUNT:%.*]] = and i32 %count, 31
; CHECK-NEXT: shl i32 [[FROZEN]], [[COUNT]]
define i32 @out_of_range(double %x, i32 %count) {
  %whole = fptosi double %x to i32
  %y = shl i32 %whole, %count
  ret i32 %y
}
