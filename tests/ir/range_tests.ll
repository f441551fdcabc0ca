; RUN: hotforge-step range-tests %s | FileCheck %s
; CHECK: br i1 %inside, label %next, label %done, !unpredictable
; CHECK: br i1 %unrelated, label %done, label %done{{$}}
define void @kernel(ptr %p, i64 %low, i64 %high, i1 %flag) {
  %x = load i64, ptr %p
  %above = icmp sge i64 %x, %low
  %below = icmp sle i64 %x, %high
  %inside = and i1 %above, %below
  br i1 %inside, label %next, label %done
next:
  %unrelated = and i1 %above, %flag
  br i1 %unrelated, label %done, label %done
done:
  ret void
}
