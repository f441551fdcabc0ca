if not have_cpu
  skipped += {'cpu': 'the CPU backend was left out'}
  subdir_done()
endif

unit_sources += {
  'cpu': ['ir_test.cpp', 'kernel_test.cpp', 'loading_test.cpp', 'widening_test.cpp'] + (have_store ? ['stored_test.cpp'] : []),
}

# The kernels are a library of their own, so that hotforge-embed does not read the precompiled header's contents.
unit_needs += declare_dependency(
  link_whole: static_library(
    'kernels',
    'kernels.cpp',
    embed_kernels.process('kernels.cpp'),
    cpp_args: '-DFROM_THE_BUILD=7',
    dependencies: hotforge_cpu_dep.partial_dependency(compile_args: true, includes: true),
    override_options: unoptimized + ['unity=off'],
  ),
)

test('embed', find_program('embed_test'), args: [hotforge_embed, include_flags], suite: 'tools', timeout: 240)
