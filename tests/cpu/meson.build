if not have_cpu
  skipped += {'cpu': 'the CPU backend was left out'}
  subdir_done()
endif

unit_sources += {
  'cpu': ['addresses_test.cpp', 'hosts_test.cpp', 'image_test.cpp', 'ir_test.cpp', 'kernel_test.cpp', 'loading_test.cpp',
          'specializer_test.cpp', 'unwinding_test.cpp', 'widening_test.cpp'] + (have_store ? ['stored_test.cpp'] : []),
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
  unwinding_needs = [support_dep, hotforge_cpu_dep]
  unwinding = static_library('unwinding', 'unwinding_test.cpp', include_directories: cpu_private_include,
                             dependencies: unwinding_needs, override_options: unoptimized)
  all_static = ['-static-libgcc', '-static-libstdc++']
  private_unwinder = shared_module('private_unwinder', 'private_unwinder.cpp', link_args: [all_static, '-Wl,--exclude-libs,ALL'])
  ways = {'static libgcc': ['-static-libgcc'], 'static libgcc and libstdc++': all_static}
  if fs.exists(llvm['libdir'] / 'libunwind.so.1')
    ways += {'libunwind': ['-Wl,--no-as-needed', llvm['libdir'] / 'libunwind.so.1']}
  else
    skipped += {'unwinding with libunwind': 'the libunwind of this LLVM is not installed'}
  endif
  nongnu = ['-Wl,--no-as-needed', '-l:libunwind.so.8']
  if cpp.has_function('__libunwind_Unwind_RaiseException', dependencies: declare_dependency(link_args: nongnu))
    ways += {'nongnu libunwind': nongnu}
  else
    skipped += {'unwinding with nongnu libunwind': 'no libunwind.so.8 that throws is installed'}
  endif
  foreach way, flags : ways
    program = executable('unwinding_' + way.underscorify(), link_whole: unwinding, link_args: flags,
                         link_language: 'cpp', dependencies: [kernels_dep, unwinding_needs])
    variables = {'HOTFORGE_TEST_PRIVATE_UNWINDER': private_unwinder.full_path()}
    variables += flags == nongnu ? {'HOTFORGE_TEST_NONGNU': '1'} : {}
    test('unwinding with ' + way, program, env: variables, suite: 'cpu', timeout: 300)
    test('unwinding alone with ' + way, program, args: ['--no-skip', '--test-case=alone:*', emulation_args],
         env: variables, depends: private_unwinder, suite: 'cpu', timeout: 300)
  endforeach
endif

if emulated
  skipped += {'flags of another compiler': 'its script builds for the machine that runs it'}
else
  test('flags of another compiler', find_program('host_flags'), args: hotforge_compile, suite: 'drivers', timeout: 240)
endif
