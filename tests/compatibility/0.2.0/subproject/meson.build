# This is only configured. It names what version 0.2.0 added for a project that has Hotforge as a subproject.
project('released', 'cpp', default_options: ['cpp_std=c++20'])
hotforge = subproject('hotforge')
if hotforge.get_variable('have_cpu')
  executable('cpu', hotforge.get_variable('compile_with_drivers').process('../cpu.cpp', extra_args: '-O1'),
             dependencies: dependency('hotforge-cpu-isolated', version: '>=0.2'))
  foreach name : ['hotforge-cc', 'hotforge-c++', 'hotforge-compiler']
    find_program(name)
  endforeach
endif
if hotforge.get_variable('have_cuda')
  executable('cuda', '../cuda.cpp', hotforge.get_variable('embed_cuda').process('../scale.cu', extra_args: '../headers'),
             dependencies: dependency('hotforge-cuda'))
endif
