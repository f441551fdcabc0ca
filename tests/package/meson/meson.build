project('app', 'c', 'cpp', default_options: ['cpp_std=c++20'])
add_project_arguments('-DOFFSET=2', language: ['c', 'cpp'])

hotforge = [dependency('hotforge-cpu', version: '>=0.3'), dependency('hotforge-store')]
compile_with_drivers = subproject('hotforge').get_variable('compile_with_drivers')
executable('chosen', compile_with_drivers.process('chosen.cpp', 'wrap.c'), dependencies: hotforge)

executable('app', compile_with_drivers.process('app.cpp'), dependencies: hotforge)
isolated = [dependency('hotforge-cpu-isolated'), dependency('hotforge-store')]
executable('isolated', compile_with_drivers.process('app.cpp'), dependencies: isolated)

executable(
  'flags',
  'flags.cpp',
  compile_with_drivers.process('flag_kernels.cpp', extra_args: '-DONLY_FOR_THIS_FILE=10'),
  cpp_args: ['-march=native', '-ffp-contract=off'],
  dependencies: [dependency('openmp'), dependency('eigen3'), hotforge],
)

if subproject('hotforge').get_variable('have_cuda')
  embed_cuda = subproject('hotforge').get_variable('embed_cuda')
  saxpy = embed_cuda.process('saxpy.cu', extra_args: meson.current_source_dir() / 'headers')
  executable('gpu', 'gpu.cpp', saxpy, dependencies: dependency('hotforge-cuda'))
endif
