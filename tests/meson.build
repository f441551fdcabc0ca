# Tests that cannot be built here are listed by name, with the reason, and reported as skipped.
skipped = {}
skip = find_program('support/skip')

doctest = dependency('doctest', include_type: 'system', allow_fallback: true, required: get_option('tests'))
json = dependency('nlohmann_json', include_type: 'system', required: get_option('tests'))
if not doctest.found() or not json.found()
  test('all tests (they need doctest and nlohmann-json)', skip, args: 'doctest or nlohmann-json is missing')
  subdir_done()
endif

subdir('emulation')

# Tests spend their time compiling, not running.
unoptimized = ['optimization=0'] + together
sanitized = get_option('b_sanitize') != 'none'
sanitizer_flags = sanitized ? ['-DHOTFORGE_TEST_SANITIZED'] : []

# Benchmarks use these too, and have a main of their own.
helpers_dep = declare_dependency(
  link_with: static_library('support', 'support/fiber.cpp', 'support/support.cpp', cpp_args: sanitizer_flags, override_options: unoptimized),
  compile_args: sanitizer_flags,
  include_directories: 'support',
  dependencies: threads,
)

# All tests share this one copy of the core. Unlike the installed one, it has its assertions.
test_core_dep = declare_dependency(
  link_whole: static_library('test_core', core_source, cpp_args: '-DHOTFORGE_SEPARATE_CORE', dependencies: hotforge_dep,
                             override_options: unoptimized),
  compile_args: '-DHOTFORGE_SEPARATE_CORE',
  dependencies: hotforge_dep,
)
support_dep = declare_dependency(
  link_with: static_library('doctest_main', 'support/main.cpp', dependencies: doctest, override_options: unoptimized),
  compile_args: '-DDOCTEST_CONFIG_SUPER_FAST_ASSERTS',
  dependencies: [test_core_dep, helpers_dep, doctest],
)

# Without LLVM there is no CPU library, but host streams and plans can still be tested.
host_stream_dep = have_cpu ? hotforge_cpu_dep : declare_dependency(
  link_with: static_library('host_stream', cpu_stream_sources, include_directories: cpu_include, dependencies: hotforge_dep),
  include_directories: cpu_include,
)

# Most tests are in one program, so that they share one precompiled header. Each folder runs as a test of its own. The
# first folders are named after those in include/hotforge/detail.
unit_sources = {
  'base': ['stable_sort_test.cpp', 'text_test.cpp'],
  'host': ['mutex_test.cpp'],
  'graph': ['graphs_test.cpp', 'outlines_test.cpp', 'replays_test.cpp'],
  'key': ['keys_test.cpp', 'numbers_test.cpp', 'strided_test.cpp'],
  'profile': ['break_even_test.cpp', 'forms_test.cpp', 'widening_test.cpp'],
  'tuning': ['payoff_test.cpp', 'tuned_test.cpp', 'uneven_calls_test.cpp'],
  'report': ['observing_test.cpp'],
  'residency': ['memory_test.cpp'],
  'build': ['background_test.cpp', 'deadline_test.cpp', 'optional_members_test.cpp', 'thread_state_test.cpp'],
  'process': ['hosts_stress_test.cpp', 'lifetime_test.cpp', 'plugin_test.cpp'],
  'dispatch': ['bind_test.cpp', 'caller_state_test.cpp', 'calls_test.cpp', 'conveniences_test.cpp', 'fibers_test.cpp',
               'hot_path_test.cpp', 'longjmp_test.cpp', 'lookup_gate_test.cpp', 'policies_test.cpp', 'stable_test.cpp'],
}
core_folders = unit_sources.keys()
unit_sources += {
  'stream': ['host_stream_test.cpp'],
  'plan': ['building_test.cpp', 'element_types_test.cpp', 'random_graphs_test.cpp', 'running_test.cpp', 'warm_run_test.cpp'],
}
unit_extras = ['support/allocations.cpp']
absl_hash = dependency('absl_hash', include_type: 'system', fallback: ['abseil-cpp', 'absl_hash_dep'])
unit_needs = [support_dep, host_stream_dep, json, absl_hash]
unit_env = {'HOTFORGE_TEST_SOURCE': meson.current_source_dir()}
unit_depends = []

foreach folder : ['lookup', 'process', 'dispatch', 'store', 'records', 'redis', 'cuda', 'cpu', 'isolation', 'docs']
  subdir(folder)
endforeach

foreach folder, names : unit_sources
  foreach name : names
    unit_extras += folder / name
  endforeach
endforeach
unit_tests = executable(
  'unit_tests',
  unit_extras,
  link_args: '-Wl,--export-dynamic-symbol=OnPluginLoad',
  cpp_pch: 'pch/precompiled.hpp',
  cpp_args: pch_flags,
  include_directories: ['pch', 'store'],
  dependencies: unit_needs,
  override_options: unoptimized,
)
foreach folder : unit_sources.keys()
  test(
    folder,
    unit_tests,
    args: ['--source-file=*tests/@0@/*'.format(folder), emulation_args],
    env: unit_env,
    depends: unit_depends,
    suite: ['unit', folder in core_folders ? 'core' : folder],
    timeout: 300,
  )
endforeach

promtool = find_program('promtool', required: false)
if promtool.found()
  test('promtool', unit_tests, args: ['--no-skip', '--test-case=promtool accepts*'],
       env: {'HOTFORGE_TEST_PROMTOOL': promtool.full_path()}, suite: 'core')
else
  skipped += {'promtool': 'promtool is not installed'}
endif

# A test that installs the build needs these.
installed = []
foreach target : ['cpu_library', 'isolated_library', 'hotforge_compiler', 'cuda_library', 'hotforge_nvrtc', 'redis_library', 'hotforge_compile', 'hotforge_embed_cuda', 'hotforge_tool']
  installed += is_variable(target) ? [get_variable(target)] : []
endforeach

subdir('drivers')
subdir('kernels')
subdir('marked_loops')
subdir('ir')
if emulated
  skipped += {'headers and misuse': 'their scripts build for the machine that runs them'}
else
  subdir('headers')
  subdir('misuse')
endif

if have_cpu and have_store and have_tool
  test('tutorial', find_program('docs/tutorial'), args: [meson.project_source_root(), meson.global_build_root()],
       depends: installed, suite: 'tutorial', timeout: 600, priority: 1)
else
  skipped += {'tutorial': 'the CPU backend, the stores or the tool were left out'}
endif

foreach name, reason : skipped
  test('@0@ (@1@)'.format(name, reason), skip, args: reason)
endforeach
