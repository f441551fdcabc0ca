hotforge_compile = executable(
  'hotforge-compile',
  'main.cpp',
  dependencies: host_command_dep,
  link_depends: drivers,
  install_rpath: llvm['libdir'],
  install: true,
)
meson.override_find_program('hotforge-compile', hotforge_compile)

# Usage: executable('app', 'main.cpp', compile_with_drivers.process('kernels.cpp'), ...)
compile_with_drivers = generator(
  native_build == '' ? hotforge_compile : find_program(native_build / 'tools/compile/hotforge-compile'),
  output: ['@PLAINNAME@.o', 'flags_of_@PLAINNAME@'],
  depfile: '@PLAINNAME@.d',
  arguments: [
    '@INPUT@',
    ['-o', '@OUTPUT0@'],
    ['--stub', '@OUTPUT1@'],
    ['--depfile', '@DEPFILE@'],
    ['--flags-from', meson.global_build_root() / 'compile_commands.json'],
    ['--', '@EXTRA_ARGS@'],
  ],
)
