if not have_cpu
  skipped += {'cpu': 'the CPU backend was left out'}
  subdir_done()
endif

unit_sources += {
  'cpu': ['addresses_test.cpp', 'hosts_test.cpp', 'image_test.cpp', 'ir_test.cpp', 'kernel_test.cpp', 'loading_test.cpp',
          'specializer_test.cpp', 'widening_test.cpp'] + (have_store ? ['stored_test.cpp'] : []),
}

# The kernels are a library of their own, so that hotforge-embed does not read the precompiled header's contents.
kernels_dep = declare_dependency(
  link_whole: static_library(
    'kernels',
    'kernels.cpp',
    'kernels_host.cpp',
    embed_kernels.process('kernels.cpp'),
    cpp_args: '-DFROM_THE_BUILD=7',
    dependencies: hotforge_cpu_dep.partial_dependency(compile_args: true, includes: true),
    override_options: unoptimized + ['unity=off'],
  ),
)

unit_needs += kernels_dep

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
  skipped += {'embed': 'its script builds for the machine that runs it'}
else
  test('embed', find_program('embed_test'), args: [hotforge_embed, include_flags], suite: 'tools', timeout: 240)
endif
