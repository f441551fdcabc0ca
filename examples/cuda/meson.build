two_streams = executable('two_streams', 'two_streams.cpp', dependencies: hotforge_cuda_dep, override_options: quick_to_build)
test('two_streams', two_streams, suite: ['examples', 'gpu'])

if have_store
  precompile = executable('precompile', 'precompile.cpp', dependencies: [hotforge_cuda_dep, hotforge_store_dep],
                          override_options: quick_to_build)
  test('precompile', precompile, args: [meson.current_build_dir() / 'store', 'sm_80', 'sm_90'], suite: 'examples')
endif
