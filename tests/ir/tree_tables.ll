; A tree of tests becomes a walk of tables. Below a shallow leaf, the last test is repeated.
; RUN: hotforge-step tree-tables %s | FileCheck %s
; CHECK-DAG: constant [8 x i32] [i32 0, i32 0, i32 4, i32 0, i32 4, i32 8, i32 0, i32 0]
; CHECK-DAG: constant [8 x i32] [i32 10, i32 10, i32 20, i32 10, i32 20, i32 30, i32 10, i32 10]
; CHECK-DAG: constant [8 x i64] [i64 4, i64 4, i64 1, i64 2, i64 3, i64 3, i64 3, i64 3]

; CHECK-LABEL: define i64 @walked(
; CHECK: icmp sge i32
; CHECK-NOT: icmp s
; CHECK: add i64 %sum,
; CHECK-NOT: icmp s
define i64 @walked(ptr %row, ptr %other, i64 %sum) {
root:
  %a = load i32, ptr %row
  %a_is_less = icmp slt i32 %a, 10
  br i1 %a_is_less, label %second, label %shallow
second:
  %to_b = getelementptr i8, ptr %row, i64 4
  %b = load i32, ptr %to_b
  %b_is_not_less = icmp sge i32 %b, 20
  br i1 %b_is_not_less, label %third, label %shallow
third:
  %to_c = getelementptr i8, ptr %row, i64 8
  %c = load i32, ptr %to_c
  %c_is_less = icmp slt i32 %c, 30
  %leaf = select i1 %c_is_less, i64 1, i64 2
  %deep_sum = add i64 %sum, %leaf
  br label %end
shallow:
  %weight = phi i64 [ 3, %root ], [ 4, %second ]
  %shallow_sum = add i64 %sum, %weight
  br label %end
end:
  %result = phi i64 [ %deep_sum, %third ], [ %shallow_sum, %shallow ]
  ret i64 %result
}

; CHECK-LABEL: define i64 @has_an_effect(
; CHECK: br i1 %a_is_less
define i64 @has_an_effect(ptr %row, ptr %other, i64 %sum) {
root:
  %a = load i32, ptr %row
  %a_is_less = icmp slt i32 %a, 10
  br i1 %a_is_less, label %second, label %shallow
second:
  %to_b = getelementptr i8, ptr %row, i64 4
  %b = load i32, ptr %to_b
  store i32 0, ptr %other
  %b_is_not_less = icmp sge i32 %b, 20
  br i1 %b_is_not_less, label %third, label %shallow
third:
  %to_c = getelementptr i8, ptr %row, i64 8
  %c = load i32, ptr %to_c
  %c_is_less = icmp slt i32 %c, 30
  %leaf = select i1 %c_is_less, i64 1, i64 2
  %deep_sum = add i64 %sum, %leaf
  br label %end
shallow:
  %weight = phi i64 [ 3, %root ], [ 4, %second ]
  %shallow_sum = add i64 %sum, %weight
  br label %end
end:
  %result = phi i64 [ %deep_sum, %third ], [ %shallow_sum, %shallow ]
  ret i64 %result
}

; CHECK-LABEL: define i64 @reads_two_rows(
; CHECK: br i1 %a_is_less
define i64 @reads_two_rows(ptr %row, ptr %other, i64 %sum) {
root:
  %a = load i32, ptr %row
  %a_is_less = icmp slt i32 %a, 10
  br i1 %a_is_less, label %second, label %shallow
second:
  %to_b = getelementptr i8, ptr %row, i64 4
  %b = load i32, ptr %to_b
  %b_is_not_less = icmp sge i32 %b, 20
  br i1 %b_is_not_less, label %third, label %shallow
third:
  %to_c = getelementptr i8, ptr %other, i64 8
  %c = load i32, ptr %to_c
  %c_is_less = icmp slt i32 %c, 30
  %leaf = select i1 %c_is_less, i64 1, i64 2
  %deep_sum = add i64 %sum, %leaf
  br label %end
shallow:
  %weight = phi i64 [ 3, %root ], [ 4, %second ]
  %shallow_sum = add i64 %sum, %weight
  br label %end
end:
  %result = phi i64 [ %deep_sum, %third ], [ %shallow_sum, %shallow ]
  ret i64 %result
}

; CHECK-LABEL: define i64 @needs_a_feature_later(
; CHECK: br i1 %a_is_less
define i64 @needs_a_feature_later(ptr %row, ptr %other, i64 %sum) {
root:
  %a = load i32, ptr %row
  %a_is_less = icmp slt i32 %a, 10
  br i1 %a_is_less, label %second, label %shallow
second:
  %to_b = getelementptr i8, ptr %row, i64 4
  %b = load i32, ptr %to_b
  %b_is_not_less = icmp sge i32 %b, 20
  br i1 %b_is_not_less, label %third, label %shallow
third:
  %to_c = getelementptr i8, ptr %row, i64 8
  %c = load i32, ptr %to_c
  %c_is_less = icmp slt i32 %c, 30
  %leaf = select i1 %c_is_less, i64 1, i64 2
  %deep_sum = add i64 %sum, %leaf
  br label %end
shallow:
  %weight = phi i64 [ 3, %root ], [ 4, %second ]
  %shallow_sum = add i64 %sum, %weight
  br label %end
end:
  %result = phi i64 [ %deep_sum, %third ], [ %shallow_sum, %shallow ]
  store i32 %a, ptr %other
  ret i64 %result
}
