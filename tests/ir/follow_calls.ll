; A small callee is copied. A call that cannot return goes to the host.
; RUN: hotforge-step follow-calls --parameters=i64=7,i64 %s | FileCheck %s
; CHECK: define {{.*}} @hotforge_entry(
; CHECK: call i64 @[[COPY:wrap.copy[.0-9]*]](i64 %{{.*}}, i64 %modulus)
; CHECK: call i64 @wrap(i64 %{{.*}}, i64 %modulus)
define i64 @hotforge_entry(ptr %slots, i64 %unused, i64 %x) {
  %slot = load ptr, ptr %slots
  %modulus = load i64, ptr %slot
  %valid = icmp sge i64 %x, 0
  br i1 %valid, label %usual, label %fail
usual:
  %y = call i64 @wrap(i64 %x, i64 %modulus)
  ret i64 %y
fail:
  call i64 @wrap(i64 %x, i64 %modulus)
  unreachable
}
; CHECK: define internal {{.*}}i64 @[[COPY]](
; CHECK-NEXT: urem i64 
define i64 @wrap(i64 %x, i64 %modulus) {
  %y = urem i64 %x, %modulus
  ret i64 %y
}
