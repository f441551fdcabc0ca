; RUN: hotforge-step fold-constants %s | FileCheck %s
; CHECK: define i64 @kernel
; CHECK-NOT: {{alloca|br }}
; CHECK: ret i64 1
define i64 @kernel(i64 %x) {
  %local = alloca i1
  store i1 true, ptr %local
  %flag = load i1, ptr %local
  br i1 %flag, label %yes, label %no
yes:
  ret i64 1
no:
  ret i64 %x
}
