if not have_cpu or not have_store
  skipped += {'marked loops': 'the CPU backend or the stores were left out'}
  subdir_done()
endif

marked_loop_tests = executable(
  'marked_loop_tests',
  'hosts_test.cpp',
  'random_guests_test.cpp',
  link_with: static_library('guest_machine', compile_with_drivers.process('machine.cpp', extra_args: '-O2'),
                            dependencies: hotforge_cpu_dep.partial_dependency(compile_args: true, includes: true),
                            override_options: apart),
  dependencies: [support_dep, hotforge_store_dep, hotforge_cpu_dep],
  override_options: unoptimized,
)
test('marked loops', marked_loop_tests, args: emulation_args, env: newest_cpu_env, suite: ['unit', 'drivers'],
     timeout: 600)
