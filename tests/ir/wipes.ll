; RUN: hotforge-step wipes %s | FileCheck %s
; CHECK: @wipes(
; CHECK: memset
; CHECK-NEXT: asm {{.*}}(ptr %secret)
define void @wipes() {
  %secret = alloca [32 x i8]
  call void @use(ptr %secret)
  call void @llvm.memset.p0.i64(ptr %secret, i8 0, i64 32, i1 false)
  ret void
}
; CHECK: @wipes_in_a_call(
; CHECK: call void @wipe(
; CHECK-NEXT: asm {{.*}}(ptr %secret)
define void @wipes_in_a_call() {
  %secret = alloca [32 x i8]
  call void @use(ptr %secret)
  call void @wipe(ptr %secret)
  ret void
}
; These bytes are read on one path, so LLVM stays free to forward them.
; CHECK: @initializes(
; CHECK-NOT: asm
define void @initializes(i1 %fails) {
  %local = alloca [32 x i8]
  call void @llvm.memset.p0.i64(ptr %local, i8 0, i64 32, i1 false)
  br i1 %fails, label %end, label %usual
usual:
  call void @use(ptr %local)
  br label %end
end:
  ret void
}
; Nothing was ever stored in these bytes.
; CHECK: @unused_member(
; CHECK-NOT: asm
define void @unused_member() {
  %local = alloca [32 x i8]
  call void @llvm.memset.p0.i64(ptr %local, i8 0, i64 32, i1 false)
  ret void
}
; This makes a result, so it is no wipe wherever it is inlined.
; CHECK: @makes(
; CHECK-NEXT: memset{{.*}} !hotforge.fills_result
define void @makes(ptr sret([32 x i8]) %result) {
  call void @llvm.memset.p0.i64(ptr %result, i8 0, i64 32, i1 false)
  ret void
}
declare void @use(ptr)
declare void @wipe(ptr) memory(argmem: write)
