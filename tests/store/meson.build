if not have_store
  skipped += {'store': 'the stores were left out'}
  subdir_done()
endif

unit_sources += {'store': ['caching_test.cpp', 'directory_test.cpp', 'format_test.cpp', 'host_test.cpp'] + (have_tool ? ['tool_test.cpp'] : [])}
unit_needs += hotforge_store_dep
if have_tool
  unit_env += {'HOTFORGE_TEST_TOOL': hotforge_tool.full_path()}
  unit_depends += hotforge_tool
else
  skipped += {'tool': 'the hotforge tool was left out'}
endif

# This one is a program of its own, because it replaces clock_gettime.
clock_test = executable('clock_test', 'clock_test.cpp', dependencies: [support_dep, hotforge_store_dep], override_options: unoptimized)
test('store with wrong clocks', clock_test, suite: ['unit', 'store'], timeout: 120)

# It is compiled here so that it stays correct; scripts/fuzz links and runs it.
unit_depends += static_library('record_fuzzer', '../fuzz/record_fuzzer.cpp', dependencies: hotforge_store_dep, override_options: unoptimized)
