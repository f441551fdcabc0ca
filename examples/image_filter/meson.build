image_filter = executable(
  'image_filter',
  'convolve.cpp',
  'filter.cpp',
  'main.cpp',
  'picture.cpp',
  embed_kernels.process('convolve.cpp'),
  dependencies: [hotforge_cpu_dep, stb, cli11, hotforge_store_dep],
)
test('image_filter', image_filter, args: ['-o', meson.current_build_dir() / 'drawn.png'], suite: 'examples')
