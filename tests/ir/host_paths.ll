; Imported code uses no constant in a way that the host's build never tried.
; RUN: hotforge-step follow-calls --parameters=i64=7,i64 %s | FileCheck %s --implicit-check-not=.error --implicit-check-not=@wrong

; A function whose assembly does not stand alone is called in the host.
; CHECK: define {{.*}} @hotforge_entry(
; CHECK: call void @rejects.copy
; CHECK: call void @fails_the_build.copy
; CHECK: call i1 @asks.copy
; CHECK: call void @takes_either.copy
; CHECK: call void @needs_a_macro(
; CHECK: call void @has_a_label(
define i1 @hotforge_entry(ptr %slots, i64 %unused, i64 %x) {
  call void @rejects(i64 %x)
  call void @fails_the_build(i64 %x)
  %answer = call i1 @asks(i64 %x)
  call void @takes_either(i64 %x)
  call void @needs_a_macro()
  call void @has_a_label()
  ret i1 %answer
}

; CHECK-LABEL: define internal void @rejects.copy
; CHECK-NOT: call
; CHECK: ret void
define void @rejects(i64 %x) {
  %is_constant = call i1 @llvm.is.constant.i64(i64 %x)
  br i1 %is_constant, label %constant, label %end
constant:
  call void asm sideeffect ".error \22no constants\22", ""()
  br label %end
end:
  ret void
}

; CHECK-LABEL: define internal void @fails_the_build.copy
; CHECK-NOT: call
; CHECK: ret void
define void @fails_the_build(i64 %x) {
  %is_constant = call i1 @llvm.is.constant.i64(i64 %x)
  %is_large = icmp ugt i64 %x, 9
  %both = and i1 %is_constant, %is_large
  br i1 %both, label %constant, label %end
constant:
  call void @wrong()
  br label %end
end:
  ret void
}

; Assembly that the host runs too leaves the test as it is.
; CHECK-LABEL: define internal i1 @asks.copy
; CHECK-NEXT: asm sideeffect "nop"
; CHECK-NEXT: call i1 @llvm.is.constant
define i1 @asks(i64 %x) {
  call void asm sideeffect "nop", ""()
  %is_constant = call i1 @llvm.is.constant.i64(i64 %x)
  ret i1 %is_constant
}

; CHECK-LABEL: define internal void @takes_either.copy
; CHECK-NEXT: %[[HIDDEN:.*]] = call i64 asm "", "=r,0"(i64 %[[X:.*]])
; CHECK-NEXT: "ri,ri,r"(i64 %[[HIDDEN]], i64 {{.*}}5, i64 %[[X]])
define void @takes_either(i64 %x) {
  call void asm sideeffect "nop", "ri,ri,r"(i64 %x, i64 5, i64 %x)
  ret void
}

define void @needs_a_macro() {
  call void asm sideeffect "macro_of_its_file", ""()
  ret void
}

define void @has_a_label() {
  call void asm sideeffect "only_once:", ""()
  ret void
}

declare void @wrong() "dontcall-error"="no constants"
declare i1 @llvm.is.constant.i64(i64)
