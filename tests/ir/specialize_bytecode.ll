; A loop over constant bytes becomes the program's own steps. Past the budget, the rest stays a loop.
; RUN: hotforge-step specialize --graph=0:code %s | FileCheck %s --implicit-check-not=switch --implicit-check-not='load i8'
; RUN: hotforge-step specialize --budget=2 --graph=0:long %s | FileCheck %s --check-prefix=BUDGET
; CHECK: mul i64
; CHECK: add i64 {{.*}}, 5
; CHECK: mul i64
; BUDGET: remark: {{.*}} a loop stays a loop
; BUDGET-DAG: mul i64 %x, %x
; BUDGET-DAG: switch i8
@long = private constant [41 x i8] c"*+*+*+*+*+*+*+*+*+*+*+*+*+*+*+*+*+*+*+*+."
@code = private constant [4 x i8] c"*+*."
define i64 @hotforge_entry(ptr %program, i64 %x) {
entry:
  br label %loop
loop:
  %pc = phi ptr [ %program, %entry ], [ %next, %square ], [ %next, %plus ]
  %value = phi i64 [ %x, %entry ], [ %product, %square ], [ %sum, %plus ]
  %op = load i8, ptr %pc
  %next = getelementptr i8, ptr %pc, i64 1
  switch i8 %op, label %done [ i8 42, label %square  i8 43, label %plus ]
square:
  %product = mul i64 %value, %value
  br label %loop
plus:
  %sum = add i64 %value, 5
  br label %loop
done:
  ret i64 %value
}
