; Each line has its offset, and the last entry marks the end of the code.
; RUN: hotforge-step source-lines %s | FileCheck %s
; CHECK: offset 0: /src/kernel.cpp:11
; CHECK-COUNT-2: offset {{[1-9][0-9]*}}: /src/kernel.cpp:12
define void @kernel(ptr %p) !dbg !2 {
  store volatile i64 0, ptr %p, !dbg !DILocation(line: 11, scope: !2)
  ret void, !dbg !DILocation(line: 12, scope: !2)
}
!llvm.module.flags = !{!3}
!llvm.dbg.cu = !{!0}
!0 = distinct !DICompileUnit(language: DW_LANG_C, file: !1, emissionKind: LineTablesOnly)
!1 = !DIFile(filename: "kernel.cpp", directory: "/src")
!2 = distinct !DISubprogram(name: "kernel", file: !1, type: !DISubroutineType(types: !{}),
                            spFlags: DISPFlagDefinition, unit: !0)
!3 = !{i32 2, !"Debug Info Version", i32 3}
