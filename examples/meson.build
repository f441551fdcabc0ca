test('own_backend', executable('own_backend', 'own_backend.cpp', dependencies: hotforge_dep), suite: 'examples')

if have_cuda
  subdir('cuda')
endif

if not have_cpu
  subdir_done()
endif

foreach name, has_kernels : {'first_program': true, 'query_filter': false, 'server_loop': true}
  source = name + '.cpp'
  example = executable(name, source, has_kernels ? embed_kernels.process(source) : [], dependencies: hotforge_cpu_dep)
  test(name, example, suite: 'examples')
endforeach

stb = dependency('stb', include_type: 'system', required: get_option('examples'))
cli11 = dependency('CLI11', include_type: 'system', required: get_option('examples'))
if have_store and stb.found() and cli11.found()
  subdir('image_filter')
endif
