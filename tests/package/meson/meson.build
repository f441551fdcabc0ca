project('app', 'c', 'cpp', default_options: ['cpp_std=c++20'])
add_project_arguments('-DOFFSET=2', language: ['c', 'cpp'])

embed_kernels = subproject('hotforge').get_variable('embed_kernels')
hotforge = [dependency('hotforge-cpu'), dependency('hotforge-store')]
executable('app', 'app.cpp', embed_kernels.process('app.cpp'), dependencies: hotforge)

isolated = [dependency('hotforge-cpu-isolated'), dependency('hotforge-store')]
executable('isolated', 'app.cpp', embed_kernels.process('app.cpp'), dependencies: isolated)

compile_with_drivers = subproject('hotforge').get_variable('compile_with_drivers')
executable('chosen', compile_with_drivers.process('chosen.cpp', 'wrap.c'), dependencies: hotforge)

executable(
  'flags',
  'flags.cpp',
  embed_kernels.process('flags.cpp', extra_args: '-DONLY_FOR_KERNELS=1'),
  cpp_args: ['-march=native', '-ffp-contract=off', '-DONLY_FOR_THIS_FILE=10'],
  dependencies: [dependency('openmp'), dependency('eigen3'), hotforge],
)

if subproject('hotforge').get_variable('have_cuda')
  embed_cuda = subproject('hotforge').get_variable('embed_cuda')
  executable('gpu', 'gpu.cpp', embed_cuda.process('saxpy.cu'), dependencies: dependency('hotforge-cuda'))
endif
