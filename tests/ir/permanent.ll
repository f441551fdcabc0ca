; A literal and a function whose addresses may be kept move out. A constant that is only read stays.
; RUN: hotforge-step permanent %s | FileCheck %s
; CHECK: permanent constant [[TEXT:hotforge.permanent.[0-9a-f]+]]: 6869
; CHECK: define {{.*}}void @hotforge.permanent.callback()
; CHECK: the rest can be unloaded
; CHECK: @[[TEXT]] = external
; CHECK: @table = private constant i8 1
; CHECK: declare void @hotforge.permanent.callback()
@text = private unnamed_addr constant [2 x i8] c"hi"
@table = private constant i8 1
define internal void @callback() {
  ret void
}
define i8 @hotforge_entry(ptr %keep) {
  call void %keep(ptr @text, ptr @callback)
  %x = load i8, ptr @table
  ret i8 %x
}
