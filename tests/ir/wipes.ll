; RUN: hotforge-step wipes %s | FileCheck %s
; CHECK: @wipes(
; CHECK: memset{{.*}}i1 true)
define void @wipes() {
  %secret = alloca [32 x i8]
  call void @use(ptr %secret)
  call void @llvm.memset.p0.i64(ptr %secret, i8 0, i64 32, i1 false)
  ret void
}
; These bytes are read on one path, so LLVM stays free to forward them.
; CHECK: @initializes(
; CHECK: memset{{.*}}i1 false)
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
; CHECK: memset{{.*}}i1 false)
define void @unused_member() {
  %local = alloca [32 x i8]
  call void @llvm.memset.p0.i64(ptr %local, i8 0, i64 32, i1 false)
  ret void
}
declare void @use(ptr)
