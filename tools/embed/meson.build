# The installed tool finds the headers from its own place, so the prefix can be moved.
include_from_bin = run_command(
  'realpath',
  '--canonicalize-missing',
  '--no-symlinks',
  '--relative-to=' + get_option('prefix') / get_option('bindir'),
  get_option('prefix') / get_option('includedir'),
  check: true,
).stdout().strip()

configure_file(
  input: 'embed_config.hpp.in',
  output: 'embed_config.hpp',
  configuration: {'CLANG': llvm['bindir'] / 'clang++', 'INCLUDE_FROM_BIN': include_from_bin},
)

hotforge_embed = executable(
  'hotforge-embed',
  'compile_commands.cpp',
  'extract.cpp',
  'host_flags.cpp',
  'main.cpp',
  'openmp_locks.cpp',
  'run.cpp',
  'write_source.cpp',
  include_directories: cpu_private_include,
  dependencies: llvm_dep,
  install_rpath: llvm['libdir'],
  install: true,
)
meson.override_find_program('hotforge-embed', hotforge_embed)

# Usage: executable('app', 'main.cpp', 'kernels.cpp', embed_kernels.process('kernels.cpp'), ...)
embed_kernels = generator(
  hotforge_embed,
  output: '@BASENAME@.embed.cpp',
  depfile: '@BASENAME@.embed.d',
  arguments: [
    '@INPUT@',
    ['-o', '@OUTPUT@'],
    ['--depfile', '@DEPFILE@'],
    ['--flags-from', meson.global_build_root() / 'compile_commands.json'],
    ['--', '@EXTRA_ARGS@'],
  ],
)
