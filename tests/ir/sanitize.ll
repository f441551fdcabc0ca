; Only a function that has a sanitizer's checks in the host gets them.
; RUN: hotforge-step sanitize %s | FileCheck %s
; RUN: sed 's/sanitize_address/sanitize_thread/' %s | hotforge-step sanitize | FileCheck %s
; CHECK: call void @__{{asan_report_store8_noabort|tsan_write8}}(
define void @checked(ptr %p) sanitize_address {
  store i64 1, ptr %p, align 8
  ret void
}
; CHECK: define void @unchecked
; CHECK-NOT: {{call .*(store8|write8)}}
; CHECK: ret void
define void @unchecked(ptr %p) {
  store i64 1, ptr %p, align 8
  ret void
}
