if have_cuda and have_store and is_variable('helpers_dep')
  nvcc = find_program(cuda_root / 'bin/nvcc', required: false)
  if nvcc.found()
    subdir('gpu')
  endif
endif

libcsv = cpp.find_library('csv', has_headers: 'csv.h', required: get_option('benchmarks'))
cli11 = dependency('CLI11', include_type: 'system', required: get_option('benchmarks'))
if libcsv.found() and cli11.found()
  subdir('replay')
endif

google_benchmark = dependency('benchmark', include_type: 'system', required: get_option('benchmarks'))
tbb = dependency('tbb', include_type: 'system', required: get_option('benchmarks'))
if not google_benchmark.found() or not tbb.found()
  subdir_done()
endif

ratios_dep = declare_dependency(
  link_with: static_library('ratios', 'ratios.cpp', dependencies: google_benchmark, build_by_default: false),
  dependencies: google_benchmark,
)

# By name: further sources, then dependencies.
benchmarks = {
  'hit_path': [[], [ratios_dep, tbb, dependency('absl_flat_hash_map', include_type: 'system', fallback: ['abseil-cpp', 'absl_container_dep'])]],
  'eviction': [[], []],
}
if is_variable('replay_dep')
  benchmarks += {'break_even': [[], [replay_dep]]}
endif
if is_variable('host_stream_dep')
  benchmarks += {'plans': [[], [ratios_dep, host_stream_dep]]}
endif

if have_cpu
  kernels_by_clang = custom_target(
    input: 'kernels_by_clang.cpp',
    output: 'kernels_by_clang.o',
    depend_files: 'kernels.hpp',
    command: [
      llvm['bindir'] / 'clang++',
      ['-std=c++20', '-O3', '-march=native', '-ffp-contract=off', '-fPIC', include_flags],
      ['-c', '@INPUT@', '-o', '@OUTPUT@'],
    ],
  )
  kernels = static_library('kernels', compile_with_drivers.process('kernels.cpp'), override_options: with_drivers,
                           dependencies: hotforge_cpu_dep.partial_dependency(compile_args: true, includes: true),
                           build_by_default: false)
  kernels_dep = declare_dependency(link_with: kernels)
  benchmarks += {
    'code_quality': [[kernels_by_clang], [kernels_dep, ratios_dep, hotforge_cpu_dep]],
    'cold_call': [[], [kernels_dep, ratios_dep, hotforge_cpu_dep]],
    'long_running': [[], [kernels_dep, hotforge_cpu_dep]],
    'throws': [[], [ratios_dep, hotforge_cpu_dep]],
  }
  if is_variable('replay_dep')
    benchmarks += {'widening': [[], [kernels_dep, hotforge_cpu_dep, replay_dep]]}
  endif
  if have_isolated and is_variable('helpers_dep')
    warm_starts = []
    foreach name, package : {'with_llvm': hotforge_cpu_dep, 'without_llvm': hotforge_cpu_isolated_dep}
      warm_starts += executable('warm_start_' + name, 'warm_start.cpp', cpp_args: '-DNDEBUG',
                                dependencies: [kernels_dep, package, hotforge_store_dep], build_by_default: false)
    endforeach
    both_are_built = custom_target(output: 'warm_starts.hpp', command: 'true', capture: true, depends: warm_starts)
    benchmarks += {'isolation': [[both_are_built], [kernels_dep, ratios_dep, hotforge_cpu_dep, helpers_dep]]}
  endif
  if is_variable('redis_servers_dep')
    benchmarks += {'stores': [[], [kernels_dep, ratios_dep, hotforge_cpu_dep, hotforge_redis_dep, redis_servers_dep]]}
  endif
endif

if have_cpu and is_variable('other_peoples') and have_others
  subdir('drivers')
endif

foreach name, needs : benchmarks
  program = executable(
    name,
    name + '.cpp',
    needs[0],
    cpp_args: '-DNDEBUG',
    dependencies: [hotforge_dep, needs[1]],
    build_by_default: false,
  )
  benchmark(name, program, timeout: 600, verbose: true)
endforeach
