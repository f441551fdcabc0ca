# The examples spend their time in kernels, and only those are worth a full optimization.
quick_to_build = ['optimization=0']

own_backend = executable('own_backend', 'own_backend.cpp', dependencies: hotforge_dep, override_options: quick_to_build)
test('own_backend', own_backend, suite: 'examples')

if have_cuda
  subdir('cuda')
endif

if not have_cpu
  subdir_done()
endif

foreach name : ['first_program', 'own_cache', 'server_loop', 'virtual_machine']
  example = executable(name, compile_with_drivers.process(name + '.cpp', extra_args: '-O1'), dependencies: hotforge_cpu_dep,
                       override_options: with_drivers + quick_to_build)
  test(name, example, suite: 'examples')
endforeach
query_filter = executable('query_filter', 'query_filter.cpp', dependencies: hotforge_cpu_dep)
test('query_filter', query_filter, suite: 'examples')

subdir('query_engine')
if builds_cuda_files
  subdir('dataframe')
endif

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
