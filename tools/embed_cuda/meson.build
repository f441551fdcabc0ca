hotforge_embed_cuda = executable(
  'hotforge-embed-cuda',
  'gather.cpp',
  'main.cpp',
  include_directories: cuda_private_include,
  dependencies: hotforge_cuda_dep,
  override_options: together,
  install: true,
)
meson.override_find_program('hotforge-embed-cuda', hotforge_embed_cuda)

# Usage: executable('app', 'main.cpp', embed_cuda.process('saxpy.cu', extra_args: FOLDERS), ...)
embed_cuda = generator(
  hotforge_embed_cuda,
  output: '@PLAINNAME@.hpp',
  depfile: '@PLAINNAME@.hpp.d',
  arguments: ['@INPUT@', '@OUTPUT@', '@EXTRA_ARGS@'],
)
