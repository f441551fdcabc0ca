; Only loads fold. An address in a constant is the caller's own, and so are the bytes beside the constant.
; RUN: hotforge-step specialize --graph=0:text %s | FileCheck %s
; CHECK: define {{.*}} @hotforge_entry(ptr %text,
; CHECK: [[THIRD:%.*]] = getelementptr i8, ptr %text, i64 2
; CHECK: call void @take(ptr [[THIRD]], i8 99, i8 %{{.*}})
@text = private constant [3 x i8] c"abc"
define void @hotforge_entry(ptr %text, ptr %cursor) {
  %third = getelementptr i8, ptr %text, i64 2
  %inside = load i8, ptr %third
  %fourth = getelementptr i8, ptr %text, i64 3
  %outside = load i8, ptr %fourth
  call void @take(ptr %third, i8 %inside, i8 %outside)
  ret void
}
declare void @take(ptr readonly, i8, i8)
