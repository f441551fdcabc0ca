; The table becomes a constant, so what was inferred of the memory behind the parameter is dropped.
; RUN: hotforge-step slots --parameters=pointer,span=abc %s | FileCheck %s --implicit-check-not=argmem
; CHECK: @slots = {{.*}} { ptr null, i64 -1 }, {{.*}} { ptr null, i64 3 }]
; CHECK: define ptr @hotforge_entry(ptr %out, ptr %text)
; CHECK-NEXT: load ptr, ptr @slots
define ptr @hotforge_entry(ptr %slots, ptr %out, ptr %text) memory(argmem: read) {
  %data = load ptr, ptr %slots
  ret ptr %data
}
