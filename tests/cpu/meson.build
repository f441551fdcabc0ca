if not have_cpu
  skipped += {'cpu': 'the CPU backend was left out'}
  subdir_done()
endif

unit_sources += {
  'cpu': ['addresses_test.cpp', 'hosts_test.cpp', 'image_test.cpp', 'ir_test.cpp', 'kernel_test.cpp', 'loading_test.cpp',
          'specializer_test.cpp', 'widening_test.cpp'] + (have_store ? ['stored_test.cpp'] : []),
}

# A driver builds only the kernels, as in a project that stays on another compiler.
kernels_dep = declare_dependency(
  link_whole: static_library(
    'kernels',
    'kernels_host.cpp',
    compile_with_drivers.process('kernels.cpp', extra_args: '-O2'),
    cpp_args: '-DFROM_THE_BUILD=7',
    dependencies: hotforge_cpu_dep.partial_dependency(compile_args: true, includes: true),
    override_options: ['optimization=0'] + with_drivers,
  ),
)

unit_needs += [kernels_dep, declare_dependency(include_directories: cpu_private_include)]

# A sanitizer's run-time library decides for itself how the unwinder is linked.
if not sanitized
  unwinding = static_library('unwinding', 'unwinding.cpp', dependencies: hotforge_cpu_dep, override_options: unoptimized)
  ways = {'static libgcc': ['-static-libgcc'], 'static libgcc and libstdc++': ['-static-libgcc', '-static-libstdc++']}
  if fs.exists(llvm['libdir'] / 'libunwind.so.1')
    ways += {'libunwind': ['-Wl,--no-as-needed', llvm['libdir'] / 'libunwind.so.1']}
  else
    skipped += {'unwinding with libunwind': 'the libunwind of this LLVM is not installed'}
  endif
  foreach way, flags : ways
    program = executable('unwinding_' + way.underscorify(), link_whole: unwinding, link_args: flags,
                         link_language: 'cpp', dependencies: [kernels_dep, hotforge_cpu_dep])
    test('unwinding with ' + way, program, suite: 'cpu')
  endforeach
endif

if emulated
  skipped += {'flags of another compiler': 'its script builds for the machine that runs it'}
else
  test('flags of another compiler', find_program('host_flags'), args: hotforge_compile, suite: 'drivers', timeout: 240)
endif
