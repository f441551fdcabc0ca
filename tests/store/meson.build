if not have_store
  skipped += {'store': 'the stores were left out'}
  subdir_done()
endif

unit_sources += {'store': ['caching_test.cpp', 'directory_test.cpp', 'format_test.cpp'] + (have_tool ? ['tool_test.cpp'] : [])}
unit_needs += hotforge_store_dep
if have_tool
  unit_env += {'HOTFORGE_TEST_TOOL': hotforge_tool.full_path()}
  unit_depends += hotforge_tool
else
  skipped += {'tool': 'the hotforge tool was left out'}
endif

# It is compiled here so that it stays correct; scripts/fuzz links and runs it.
static_library('record_fuzzer', '../fuzz/record_fuzzer.cpp', dependencies: hotforge_store_dep, override_options: unoptimized)
