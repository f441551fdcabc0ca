if not have_cpu or not have_store
  skipped += {'drivers': 'the CPU backend or the stores were left out'}
  subdir_done()
endif

apart = unoptimized + with_drivers
driver_includes = include_directories('.', '../cpu')

drivers_to_run = emulated ? meson.get_external_property('cross_drivers') : drivers
in_c = {}
foreach name, compiler : {'library': drivers_to_run[0], 'foreign': llvm['bindir'] / 'clang'}
  in_c += {name: custom_target(
    input: name + '.c',
    output: name + '.o',
    depend_files: 'library.h',
    command: [compiler, '-O2', '-fPIC', '-fwrapv', '-Wall', '-Werror', '-c', '@INPUT@', '-o', '@OUTPUT@'],
  )}
endforeach

world = shared_library(
  'world',
  compile_with_drivers.process('world.cpp', extra_args: ['-O2', '-ffp-contract=on']),
  in_c['library'],
  override_options: apart + ['b_lundef=false'],
)

driver_test_sources = ['bytecodes.cpp', 'folding_test.cpp', 'hazards_test.cpp', 'jit_test.cpp', 'kinds_test.cpp',
                       'numbers_and_strides_test.cpp', 'ordinary_loops.cpp', 'overlap_test.cpp', 'parallel_loops.cpp', 'parallel_test.cpp',
                       'random_programs_test.cpp', 'speed_ups_test.cpp', 'trees.cpp', 'world_test.cpp']
driver_test_needs = [support_dep, hotforge_store_dep]
other_peoples = []
foreach name : ['eigen3', 'fmt', 'libxxhash', 'stb']
  other_peoples += dependency(name, include_type: 'system', required: get_option('tests'))
endforeach
have_others = true
foreach library : other_peoples
  have_others = have_others and library.found()
  driver_test_needs += library.partial_dependency(compile_args: true, includes: true)
endforeach
# They are slow to build, and the sanitizers would learn nothing more of Hotforge from them.
if not have_others
  skipped += {'drivers on libraries': 'Eigen, fmt, xxHash or stb is missing'}
elif not sanitized
  driver_test_sources += ['libraries.cpp', 'libraries_test.cpp']
endif

driver_objects = []
foreach source : driver_test_sources
  flags = {'libraries.cpp': ['-O2', '-DNDEBUG'], 'folding_test.cpp': ['-O1'], 'kinds_test.cpp': ['-O1', '-fopenmp'],
           'hazards_test.cpp': ['-O2'], 'numbers_and_strides_test.cpp': ['-O1'], 'speed_ups_test.cpp': ['-O2'],
           'parallel_test.cpp': ['-O2', '-g', '-fopenmp']}.get(source, source.endswith('_test.cpp') ? [] : ['-O2', '-g'])
  driver_objects += compile_with_drivers.process(source, extra_args: flags)
endforeach
driver_library = static_library(
  'driver_tests',
  driver_objects,
  in_c['foreign'],
  include_directories: driver_includes,
  dependencies: [driver_test_needs, hotforge_cpu_dep.partial_dependency(compile_args: true, includes: true)],
  override_options: apart,
  pic: false,
)
driver_tests = executable('driver_tests', link_whole: driver_library, link_with: world, dependencies: [driver_test_needs, hotforge_cpu_dep])
test('drivers', driver_tests, env: newest_cpu_env, suite: ['unit', 'drivers'], timeout: 300, priority: emulated ? 1 : 0)

if not sanitized
  # The same tests run again with every compile in a child.
  isolated = executable('isolated_driver_tests', link_whole: driver_library, link_with: world,
                        dependencies: [driver_test_needs, hotforge_cpu_isolated_dep])
  test('drivers without LLVM', isolated, args: isolated_emulation_args, suite: ['drivers', 'isolation'], timeout: 300,
       priority: emulated ? 1 : 0)
  test('drivers with many flags', find_program('flags'), args: [drivers_to_run, driver_tests], env: newest_cpu_env,
       suite: 'drivers', timeout: 600)
  foreach name : ['as_compiler', 'linking']
    if emulated
      skipped += {'drivers ' + name: 'it installs the tools, and those of a cross build are for the other machine'}
      continue
    endif
    test('drivers ' + name, find_program('user' / name), args: meson.global_build_root(), depends: installed,
         suite: 'drivers', timeout: 600)
  endforeach
endif
