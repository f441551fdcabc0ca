replay_needs = [hotforge_dep, libcsv, declare_dependency(compile_args: has_core_flag)]
replay_dep = declare_dependency(
  link_with: static_library('replay', 'simulate.cpp', 'trace.cpp', objects: core_objects, dependencies: replay_needs,
                            override_options: ['optimization=1'] + together),
  dependencies: replay_needs,
)
replay = executable('replay', 'main.cpp', dependencies: [replay_dep, cli11], override_options: ['optimization=0'])
test('replay', find_program('../../tests/replay/replay_test'), args: replay, suite: 'replay')
