test('own_backend', executable('own_backend', 'own_backend.cpp', dependencies: hotforge_dep), suite: 'examples')

if have_cuda
  subdir('cuda')
endif

if not have_cpu
  subdir_done()
endif

first_program = executable('first_program', compile_with_drivers.process('first_program.cpp'),
                           dependencies: hotforge_cpu_dep, override_options: ['unity=off'])
test('first_program', first_program, suite: 'examples')

foreach name, has_kernels : {'own_cache': true, 'query_filter': false, 'server_loop': true}
  source = name + '.cpp'
  example = executable(name, source, has_kernels ? embed_kernels.process(source) : [], dependencies: hotforge_cpu_dep)
  test(name, example, suite: 'examples')
endforeach

subdir('query_engine')

stb = dependency('stb', include_type: 'system', required: get_option('examples'))
cli11 = dependency('CLI11', include_type: 'system', required: get_option('examples'))
if have_store and stb.found() and cli11.found()
  picture_dep = declare_dependency(
    link_with: static_library('picture', 'support/picture.cpp', dependencies: [hotforge_dep, stb]),
    include_directories: 'support',
    dependencies: [hotforge_cpu_dep, hotforge_store_dep, stb, cli11],
  )
  subdir('image_filter')
  subdir('edge_detector')
endif
