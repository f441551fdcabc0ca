; An address that may be kept becomes the caller's. A number has no such address, and a copy that is only read stays.
; RUN: hotforge-step arguments --parameters=span,object,i64,span %s | FileCheck %s
; CHECK: parameter 2 must not be folded
; CHECK: [[DATA:%.*]] = load ptr, ptr %span
; CHECK: call void @keep(ptr [[DATA]], ptr %object, ptr @"argument 2")
; CHECK: load i8, ptr @"argument 3"
@"argument 0" = private constant i8 0
@"argument 1" = private constant i8 1
@"argument 2" = private constant i64 2
@"argument 3" = private constant i8 3
define i8 @hotforge_entry(ptr %span, ptr %object, i64 %number, ptr %read) {
  call void @keep(ptr @"argument 0", ptr @"argument 1", ptr @"argument 2")
  %x = load i8, ptr @"argument 3"
  ret i8 %x
}
declare void @keep(ptr, ptr, ptr)
