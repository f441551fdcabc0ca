; An image lists the addresses that the loader must fill in. It cannot have writable data.
; RUN: hotforge-step link %s | FileCheck %s
; RUN: sed 's/= constant/= global/' %s | not hotforge-step link | FileCheck %s --check-prefix=WRITABLE
; CHECK: export hotforge_entry at
; CHECK: import needed{{$}}
; CHECK: import optional, which may be absent
; CHECK: own addresses: 1
; CHECK: frames: 1
; WRITABLE: it has writable data in the section {{.*}}.data
@table = constant { ptr, ptr, i64 } { ptr @hotforge_entry, ptr @optional, i64 1 }
define void @hotforge_entry() {
  call void @needed()
  ret void
}
declare void @needed()
declare extern_weak void @optional()
