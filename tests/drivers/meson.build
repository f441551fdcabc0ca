if not have_cpu or not have_store
  skipped += {'drivers': 'the CPU backend or the stores were left out'}
  subdir_done()
endif

apart = ['optimization=0'] + with_drivers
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

foreach name : ['edge_kernels', 'edge_callees']
  in_c += {name: custom_target(
    input: name + '.c',
    output: name + '.o',
    depend_files: 'edges.h',
    command: [drivers_to_run[0], '-O2', '-fPIC', '-Wall', '-Werror', '-Wno-deprecated-non-prototype', '-c', '@INPUT@',
              '-o', '@OUTPUT@'],
  )}
endforeach
two_definitions = []
foreach version : ['2', '3']
  two_definitions += custom_target(
    input: 'two_definitions.cpp',
    output: 'definition_@0@.o'.format(version),
    depend_files: 'edges.h',
    command: [drivers_to_run[1], '-O2', '-fPIC', '-DVERSION=' + version, '-c', '@INPUT@', '-o', '@OUTPUT@'],
  )
endforeach
own_library = custom_target(
  input: 'own_library.c',
  output: 'own_library.o',
  command: [llvm['bindir'] / 'clang', '-O2', '-fPIC', '-fno-builtin', '-c', '@INPUT@', '-o', '@OUTPUT@'],
)
private_names = custom_target(
  input: ['private_names.c', own_library, in_c['edge_callees']],
  output: 'libprivate_names.so',
  depend_files: 'private_names.h',
  command: [drivers_to_run[0], '-O2', '-fPIC', '-fno-math-errno', '-Wall', '-Werror', '-shared', '@INPUT@', '-lm',
            '-Wl,--wrap=log,--wrap=realloc,-soname,libprivate_names.so', '-o', '@OUTPUT@'],
)

world = shared_library(
  'world',
  compile_with_drivers.process('world.cpp', extra_args: ['-O2', '-ffp-contract=on']),
  in_c['library'],
  override_options: apart + ['b_lundef=false'],
)

# A test's file is optimized only if it has kernels of its own. The tests with equal flags are built as one file.
test_flags = {
  'unoptimized': [],
  'folding': ['-O1', '-fopenmp'],
  'optimized': ['-O2', '-g', '-fopenmp'],
}
test_names = {
  'unoptimized': ['edges', 'forests', 'jit', 'overlap', 'profiles', 'stable_edits', 'world'],
  'folding': ['addresses', 'exits', 'folding', 'kinds', 'numbers_and_strides', 'random_programs', 'stable'],
  'optimized': ['hazards', 'member_names', 'parallel', 'speed_ups'],
}
driver_objects = [compile_with_drivers.process('bytecodes.cpp', 'editable.cpp', 'ordinary_loops.cpp',
                                               'parallel_loops.cpp', 'trees.cpp', extra_args: ['-O2', '-g'])]
# The forests are sized to a budget, which leaves no room for the bounds checks that a newer Meson turns on.
driver_objects += compile_with_drivers.process('forests.cpp', extra_args: ['-O2', '-g', '-U_GLIBCXX_ASSERTIONS'])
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
  driver_objects += compile_with_drivers.process('libraries.cpp', extra_args: ['-O2', '-DNDEBUG'])
  test_names += {'unoptimized': test_names['unoptimized'] + 'libraries'}
endif

foreach group, names : test_names
  includes = ''
  foreach name : names
    includes += '#include "@0@_test.cpp"\n'.format(meson.current_source_dir() / name)
  endforeach
  joined = configure_file(input: 'together.cpp.in', output: group + '_tests.cpp', configuration: {'INCLUDES': includes})
  driver_objects += compile_with_drivers.process(joined, extra_args: test_flags[group])
endforeach
driver_library = static_library(
  'driver_tests',
  driver_objects,
  in_c['edge_callees'],
  in_c['edge_kernels'],
  in_c['foreign'],
  two_definitions,
  include_directories: driver_includes,
  dependencies: [driver_test_needs, hotforge_cpu_dep.partial_dependency(compile_args: true, includes: true)],
  override_options: apart,
  pic: false,
)
driver_tests = executable('driver_tests', link_whole: driver_library, link_with: [world, private_names],
                          dependencies: [driver_test_needs, hotforge_cpu_dep])
test('drivers', driver_tests, args: emulation_args, env: newest_cpu_env, suite: ['unit', 'drivers'], timeout: 600,
     priority: emulated ? 1 : 0)

if not sanitized
  # The same tests run again with every compile in a child.
  isolated = executable('isolated_driver_tests', link_whole: driver_library, link_with: [world, private_names],
                        dependencies: [driver_test_needs, hotforge_cpu_isolated_dep])
  test('drivers without LLVM', isolated, args: isolated_emulation_args, suite: ['drivers', 'isolation'], timeout: 600,
       priority: emulated ? 1 : 0)
  test('drivers with many flags', find_program('flags'), args: [drivers_to_run, driver_tests], env: newest_cpu_env,
       suite: 'drivers', timeout: 600)
  foreach name : ['as_compiler', 'build_systems', 'commands', 'linking', 'marked_loops']
    if emulated
      skipped += {'drivers ' + name: 'it installs the tools, and those of a cross build are for the other machine'}
      continue
    endif
    test('drivers ' + name, find_program('user' / name), args: meson.global_build_root(), depends: installed,
         suite: 'drivers', timeout: 600)
  endforeach
endif
