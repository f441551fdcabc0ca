hotforge_compile = executable(
  'hotforge-compile',
  'compile_commands.cpp',
  'host_flags.cpp',
  'main.cpp',
  'nvcc_flags.cpp',
  'openmp_locks.cpp',
  'run.cpp',
  include_directories: tool_config_include,
  dependencies: llvm_dep,
  link_depends: drivers,
  install_rpath: llvm['libdir'],
  override_options: together,
  install: true,
)
meson.override_find_program('hotforge-compile', hotforge_compile)

# Usage: executable('app', 'main.cpp', compile_with_drivers.process('kernels.cpp'), override_options: with_drivers, ...)
# Such a file takes its flags from a stub, which a unity build would hide.
with_drivers = ['unity=off']
# A project with no CUDA compiler of its own has compile_cuda_with_drivers, which gives a .cu file the flags of its C++.
foreach name, suffix : {'compile_with_drivers': '', 'compile_cuda_with_drivers': '.cpp'}
  set_variable(name, generator(
    native_build == '' ? hotforge_compile : find_program(native_build / 'tools/compile/hotforge-compile'),
    output: ['@PLAINNAME@.o', 'flags_of_@PLAINNAME@' + suffix],
    depfile: '@PLAINNAME@.d',
    arguments: [
      '@INPUT@',
      ['-o', '@OUTPUT0@'],
      ['--stub', '@OUTPUT1@'],
      ['--depfile', '@DEPFILE@'],
      ['--flags-from', meson.global_build_root() / 'compile_commands.json'],
      ['--', '@EXTRA_ARGS@'],
    ],
  ))
endforeach
