kernel_files = files('loops.cpp', 'steps.cpp', '../../tests/drivers/libraries.cpp')
kernel_flags = ['-O3', '-march=native', '-ffp-contract=off', '-DNDEBUG']
header_flags = ['-I' + meson.current_source_dir() / '..', '-I' + meson.project_source_root() / 'tests/drivers']
foreach library : other_peoples
  header_flags += run_command('pkg-config', '--cflags', library.name(), check: true).stdout().replace('-I/', '-isystem/').split()
endforeach

known_with_lto = custom_target(
  input: ['known.cpp', kernel_files],
  output: 'libknown_with_lto.so',
  depend_files: ['files.hpp', '../kernels.hpp'],
  command: [
    llvm['bindir'] / 'clang++',
    ['-std=c++20', kernel_flags, include_flags, header_flags],
    # Full LTO would be a weaker baseline, since it gets each file's loops already vectorized.
    ['-flto=thin', '-fuse-ld=lld', '-Wl,--lto-O3,-mllvm,-import-instr-limit=10000'],
    ['-fPIC', '-fvisibility=hidden', '-shared', '-Wl,-soname,libknown_with_lto.so'],
    ['@INPUT@', '-o', '@OUTPUT@'],
  ],
)

across_files = executable(
  'across_files',
  compile_with_drivers.process('across_files.cpp', kernel_files, extra_args: kernel_flags),
  link_with: known_with_lto,
  cpp_args: header_flags,
  dependencies: [ratios_dep, hotforge_cpu_dep],
  override_options: with_drivers,
  build_by_default: false,
)
benchmark('across_files', across_files, timeout: 600, verbose: true)

never_slower = executable(
  'never_slower',
  compile_with_drivers.process('never_slower.cpp', 'eigen_loops.cpp', '../../tests/drivers/ordinary_loops.cpp', extra_args: kernel_flags),
  cpp_args: header_flags,
  dependencies: hotforge_cpu_dep,
  override_options: with_drivers,
  build_by_default: false,
)
benchmark('never_slower', never_slower, timeout: 600, verbose: true)

settled_jit = executable(
  'settled_jit',
  compile_with_drivers.process('settled_jit.cpp', extra_args: kernel_flags),
  cpp_args: header_flags,
  dependencies: hotforge_cpu_dep,
  override_options: with_drivers,
  build_by_default: false,
)
benchmark('settled_jit', settled_jit, timeout: 600, verbose: true)

libxsmm = dependency('libxsmmnoblas', include_type: 'system', required: false)
if libxsmm.found()
  tuned_product = executable(
    'tuned_product',
    compile_with_drivers.process('tuned_product.cpp', extra_args: kernel_flags),
    dependencies: [hotforge_cpu_dep, dependency('libxsmm'), libxsmm],
    override_options: with_drivers,
    build_by_default: false,
  )
  benchmark('tuned_product', tuned_product, timeout: 600, verbose: true)
endif

if is_variable('engine_dep')
  interpreters = executable(
    'interpreters',
    compile_with_drivers.process('interpreters.cpp', 'by_hand.cpp', 'machines.cpp', engine_sources, extra_args: kernel_flags),
    cpp_args: header_flags,
    dependencies: [ratios_dep, hotforge_cpu_dep, engine_dep.partial_dependency(includes: true)],
    override_options: with_drivers,
    build_by_default: false,
  )
  benchmark('interpreters', interpreters, timeout: 600, verbose: true)

  # scripts/duckdb runs this beside DuckDB.
  executable(
    'query_runner',
    compile_with_drivers.process('query_runner.cpp', engine_sources, extra_args: kernel_flags),
    dependencies: [hotforge_cpu_dep, engine_dep.partial_dependency(includes: true)],
    override_options: with_drivers,
    build_by_default: false,
  )
endif
