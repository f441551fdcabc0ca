hotforge_embed = executable(
  'hotforge-embed',
  'extract.cpp',
  'main.cpp',
  'write_source.cpp',
  include_directories: cpu_private_include,
  dependencies: host_command_dep,
  install_rpath: llvm['libdir'],
  install: true,
)
meson.override_find_program('hotforge-embed', hotforge_embed)

# Usage: executable('app', 'main.cpp', 'kernels.cpp', embed_kernels.process('kernels.cpp'), ...)
embed_kernels = generator(
  native_build == '' ? hotforge_embed : find_program(native_build / 'tools/embed/hotforge-embed'),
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
