; A machine of eight steps. Each passes its operand to @work, and goes on to one of two others.
%Step = type { i32, i32, i32 }
@steps = constant [8 x %Step] [
  %Step { i32 100, i32 1, i32 7 }, %Step { i32 101, i32 2, i32 2 }, %Step { i32 102, i32 3, i32 3 },
  %Step { i32 103, i32 4, i32 4 }, %Step { i32 104, i32 5, i32 5 }, %Step { i32 105, i32 6, i32 6 },
  %Step { i32 106, i32 7, i32 7 }, %Step { i32 107, i32 -1, i32 -1 }]

; Under a profile, only the steps that ran are folded. An unlikely edge leads to one generic loop for the others.
; RUN: hotforge-step specialize --graph=0:steps --hot=0:0,0:4,0:8,0:84,0:88,0:92 %s | FileCheck %s --implicit-check-not=hotforge_sampler
; CHECK: ; remark: only the paths that ran
; CHECK: call i1 @work(i32 100)
; CHECK: br i1 %{{.*}}, !prof
; CHECK-DAG: call i1 @work(i32 107)
; CHECK-DAG: call i1 @work(i32 %
; RUN: hotforge-step specialize --graph=0:steps --hot=0:0,0:4,0:8,0:84,0:88,0:92 %s | not grep 'work(i32 10[1-6])'

; Code that does not fit asks its sampler what to run, and has a twin that notes its reads.
; RUN: hotforge-step specialize --graph=0:steps --budget=24 --sample %s | FileCheck %s --check-prefix=SAMPLES
; SAMPLES-LABEL: define void @hotforge_entry(
; SAMPLES: load atomic i8, ptr @hotforge_is_sampling
; SAMPLES: call i64 @hotforge_choose_code(ptr @hotforge_sampler
; SAMPLES: call void @hotforge.twin(
; SAMPLES: call void @hotforge_note_read(ptr @hotforge_sampler
; SAMPLES-NEXT: load i32

; RUN: hotforge-step specialize --graph=0:steps --sample %s | FileCheck %s --check-prefix=FITS --implicit-check-not=hotforge_sampler
; FITS: call i1 @work(i32 106)
define void @hotforge_entry(ptr %steps) {
  call void @run(ptr %steps)
  ret void
}

define internal void @run(ptr %steps) {
entry:
  br label %step
step:
  %position = phi i32 [ 0, %entry ], [ %next, %step ]
  %place = getelementptr %Step, ptr %steps, i32 %position
  %operand = load i32, ptr %place
  %to_first = getelementptr i8, ptr %place, i64 4
  %first = load i32, ptr %to_first
  %to_second = getelementptr i8, ptr %place, i64 8
  %second = load i32, ptr %to_second
  %takes_first = call i1 @work(i32 %operand)
  %next = select i1 %takes_first, i32 %first, i32 %second
  %goes_on = icmp sge i32 %next, 0
  br i1 %goes_on, label %step, label %end
end:
  ret void
}

declare i1 @work(i32)
