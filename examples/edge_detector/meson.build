edge_detector = executable(
  'edge_detector',
  'main.cpp',
  compile_with_drivers.process('kernels.cpp', extra_args: '-O2'),
  dependencies: picture_dep,
  override_options: with_drivers + quick_to_build,
)
test('edge_detector', edge_detector, args: ['-o', meson.current_build_dir() / 'drawn.png'], suite: 'examples')
