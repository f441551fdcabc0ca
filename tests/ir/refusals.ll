; Code may have constants and use the host's variables, but has no state of its own.
; RUN: hotforge-step refusals %s | FileCheck %s
; RUN: sed 's/= constant/= global/' %s | not hotforge-step refusals | FileCheck %s --check-prefix=MUTABLE
; RUN: sed 's/= external/& thread_local/' %s | not hotforge-step refusals | FileCheck %s --check-prefix=THREAD
; CHECK: @table =
; MUTABLE: the code uses the mutable global {{.*}}table
; THREAD: the code uses the thread_local {{.*}}calls
@table = constant i64 1
@calls = external global i64
