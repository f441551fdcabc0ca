; A tree's calls, through a vtable or a function pointer, become the code of its nodes.
; RUN: hotforge-step specialize --graph=0:sum %s | FileCheck %s --implicit-check-not='call i64'
; CHECK: define {{.*}}i64 @hotforge_entry(
; CHECK: [[CELL:%.*]] = getelementptr i64, ptr %row, i64 3
; CHECK: [[VALUE:%.*]] = load i64, ptr [[CELL]]
; CHECK: add i64 [[VALUE]], 40
@sum = private constant { ptr, ptr, i64 } { ptr @_ZTV3Add, ptr @third, i64 40 }
@third = private constant { ptr, i64 } { ptr @column, i64 3 }
@_ZTV3Add = private constant [1 x ptr] [ptr @add]

; A member that is not listed is read from the caller's node.
; RUN: hotforge-step specialize --graph=0:open %s | FileCheck %s --check-prefix=OPEN
; OPEN: [[MEMBER:%.*]] = getelementptr i8, ptr %node, i64 16
; OPEN: load i64, ptr [[MEMBER]]
@open = private constant { ptr, ptr, i64 } { ptr @_ZTV3Add, ptr @third, i64 poison }

define i64 @hotforge_entry(ptr %node, ptr %row) {
  %vtable = load ptr, ptr %node
  %eval = load ptr, ptr %vtable
  %result = call i64 %eval(ptr %node, ptr %row)
  ret i64 %result
}
define internal i64 @add(ptr %node, ptr %row) {
  %child.at = getelementptr i8, ptr %node, i64 8
  %child = load ptr, ptr %child.at
  %eval = load ptr, ptr %child
  %left = call i64 %eval(ptr %child, ptr %row)
  %right.at = getelementptr i8, ptr %node, i64 16
  %right = load i64, ptr %right.at
  %sum = add i64 %left, %right
  ret i64 %sum
}
define internal i64 @column(ptr %node, ptr %row) {
  %index.at = getelementptr i8, ptr %node, i64 8
  %index = load i64, ptr %index.at
  %cell = getelementptr i64, ptr %row, i64 %index
  %value = load i64, ptr %cell
  ret i64 %value
}
