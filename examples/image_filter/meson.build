image_filter = executable(
  'image_filter',
  'filter.cpp',
  'main.cpp',
  compile_with_drivers.process('convolve.cpp', extra_args: '-O3'),
  dependencies: picture_dep,
  override_options: with_drivers + quick_to_build,
)
test('image_filter', image_filter, args: ['-o', meson.current_build_dir() / 'drawn.png'], suite: 'examples')
