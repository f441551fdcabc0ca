cpu_include = include_directories('include')
cpu_stream_sources = files('runtime/stream/event.cpp', 'runtime/stream/stream.cpp')

# dependency('llvm') in Meson 1.0 knows no version above 15, and the drivers need the Clang of the same LLVM.
have_cpu = false
have_isolated = false
llvm_version = ''
candidates = ['llvm-config-22', 'llvm-config-21', 'llvm-config-20', 'llvm-config-19', 'llvm-config']
if get_option('llvm_config') != ''
  candidates = [get_option('llvm_config')]
endif
foreach candidate : get_option('cpu').allowed() ? candidates : []
  llvm_config = find_program(candidate, version: ['>=19', '<23'], required: get_option('llvm_config') != '')
  if not llvm_config.found()
    continue
  endif
  llvm = {}
  foreach query : ['bindir', 'includedir', 'libdir']
    llvm += {query: run_command(llvm_config, '--' + query, check: true).stdout().strip()}
  endforeach
  if fs.exists(llvm['bindir'] / 'clang++') and fs.exists(llvm['includedir'] / 'llvm/IR/Module.h')
    have_cpu = true
    llvm_version = llvm_config.version()
    break
  endif
endforeach

if not have_cpu
  if get_option('cpu').enabled() or (get_option('cpu').auto() and get_option('llvm_config') != '')
    error('The CPU backend needs LLVM 19 to 22 with its headers and its Clang, such as llvm-19-dev and clang-19')
  endif
  subdir_done()
endif

# The folder of the C library's headers must not be named, since that would move it ahead of the C++ library's.
llvm_cflags = fs.exists(llvm['includedir'] / 'stdlib.h') ? [] : ['-isystem' + llvm['includedir']]
llvm_libs = ['-L' + llvm['libdir'], '-Wl,-rpath,' + llvm['libdir']]
llvm_libs += run_command(llvm_config, '--libs', '--system-libs', check: true).stdout().split()
llvm_dep = declare_dependency(compile_args: llvm_cflags, link_args: llvm_libs)
# Where g++ inlines only one of LLVM's `operator new` and `operator delete`, it takes them for a mismatch.
llvm_warning_flags = cpp.get_id() == 'gcc' ? ['-Wno-mismatched-new-delete'] : []

# A kernel's OpenMP needs LLVM's runtime, which also serves g++'s code if it is linked ahead of libgomp. A program with
# no OpenMP does not come to depend on it.
libomp = llvm['libdir'] / 'libomp.so'
openmp_flags = fs.exists(libomp) ? ['-Wl,--push-state,--as-needed,@0@,--pop-state'.format(libomp)] : []

# With this, a plugin's Jit uses the executable's cache.
jit_flags = ['-Wl,--export-dynamic-symbol=hotforge_jit_cache']

# With these, a C compiler can link the packages.
libraries_for_c = [cpp.get_define('_LIBCPP_VERSION', prefix: '#include <version>') == '' ? '-lstdc++' : '-lc++', '-lm']

cpu_runtime_sources = []
foreach room, names : {
  'exchange': ['compiled'],
  'host': ['helpers', 'machine', 'markers', 'walk'],
  'debug': ['debuggers', 'perf'],
  'load': ['arena', 'arena_object', 'code_pages', 'loader', 'mapped_image', 'memory_file', 'nongnu_unwinder',
           'page_bitmap', 'search_table', 'unwinders'],
  'isolation': ['protocol'],
  'backend': ['backend', 'explore', 'hot_paths', 'identity', 'read_counts', 'sampler', 'source', 'symbols', 'unit'],
}
  foreach name : names
    cpu_runtime_sources += files('runtime' / room / name + '.cpp')
  endforeach
endforeach
cpu_codegen_sources = []
foreach room, names : {
  'base': ['cleanup', 'pass_runner', 'target', 'workspace'],
  'import': ['barriers', 'call_follower', 'frames', 'function_builder', 'host_paths', 'importer', 'literals', 'lower',
             'parse', 'prepare', 'promises', 'refusals', 'register_pairs', 'retarget', 'slots', 'units', 'wipes'],
  'specialize': ['analysis', 'body_writer', 'boundary', 'call_planning', 'closures', 'constant_arguments',
                 'constant_memory', 'context', 'decision_trees', 'effects', 'entry_check', 'evaluator', 'exit_writer',
                 'explorer', 'findings', 'known', 'lambdas', 'library_reads', 'lineage', 'live_objects', 'locals',
                 'merging', 'node_addresses', 'original', 'outliner', 'planner', 'restarts', 'resume_function',
                 'sampling', 'slices', 'specializer', 'splitting', 'summary', 'suspects', 'tables', 'tree_tables',
                 'unread_addresses', 'version', 'writer'],
  'loops': ['access_ranges', 'invariant_plan', 'invariants', 'lanes', 'masks', 'overlap', 'range_tests', 'result_in_local',
            'sums_across_calls', 'unrolling', 'vector_width', 'versions'],
  'regions': ['body', 'callees', 'fast_paths', 'loop_spans', 'region_exits', 'region_writer', 'site_graph', 'site_paths', 'steady_loops', 'stepper'],
  'escape': ['captures', 'permanent'],
  'gpu': ['clamping', 'collectives', 'kernel_module', 'launch_constants', 'memory_hints', 'program_variables'],
  'emit': ['assembly_probe', 'emit', 'idle_lanes', 'link', 'sanitize', 'source_lines'],
  'pipeline': ['compile', 'device_steps', 'loop_steps', 'optimize'],
}
  foreach name : names
    cpu_codegen_sources += files('codegen' / room / name + '.cpp')
  endforeach
endforeach
cpu_private_include = [include_directories('.', 'runtime', 'codegen'), child_include, device_include]
compiler_build_folder = meson.current_build_dir() / 'compiler'

configure_file(
  input: 'runtime/exchange/build_config.hpp.in',
  output: 'build_config.hpp',
  configuration: {'LLVM_VERSION': llvm_version, 'TRIPLE': run_command(llvm_config, '--host-target', check: true).stdout().strip()},
)
configure_file(
  input: child_build_tree,
  output: 'build_tree.hpp',
  configuration: {'BACKEND': 'cpu', 'FOLDER': meson.is_subproject() ? compiler_build_folder : ''},
)

cpu_digest = custom_target(
  output: 'source_digest.hpp',
  depfile: 'source_digest.hpp.d',
  command: [source_digest, 'HOTFORGE_CPU_DIGEST', '@DEPFILE@', '', meson.current_source_dir(), child_folder, core_headers],
  capture: true,
)

# Objects that the drivers built are tied in the same way to the plugin that wrote their records, and to its LLVM.
driver_release = custom_target(
  output: 'driver_release.hpp',
  depfile: 'driver_release.hpp.d',
  command: [source_digest, 'HOTFORGE_DRIVER_RELEASE', '@DEPFILE@', llvm_version, meson.project_source_root() / 'tools/plugin',
            meson.current_source_dir() / 'include', meson.current_source_dir() / 'runtime/exchange', device_folder],
  capture: true,
)

# Both packages have these objects, none of which needs LLVM.
cpu_runtime_objects = static_library(
  'hotforge-cpu-runtime',
  cpu_runtime_sources,
  cpu_stream_sources,
  cpu_digest,
  driver_release,
  cpp_args: unloadable_flags,
  include_directories: [cpu_include, cpu_private_include],
  dependencies: hotforge_dep,
  override_options: together,
  pic: true,
  build_by_default: false,
).extract_all_objects(recursive: false)

# Only a program with `HOTFORGE_LOOP` links these.
loop_sources = []
foreach name : ['entry_table', 'guest_profile', 'interpreter', 'recorder', 'region', 'settings', 'stack_room', 'stored_regions']
  loop_sources += files('dispatch_loop' / name + '.cpp')
endforeach
loop_objects = static_library(
  'hotforge-cpu-loop',
  loop_sources,
  cpp_args: [unloadable_flags, has_core_flag, have_store ? '-DHOTFORGE_HAS_STORES' : []],
  include_directories: [cpu_include, cpu_private_include],
  dependencies: [hotforge_dep, libcrypto],
  override_options: together,
  pic: true,
  build_by_default: false,
).extract_all_objects(recursive: false)

# They are static, so that a program needs no library path to start.
cpu_library = static_library(
  'hotforge-cpu',
  cpu_codegen_sources,
  device_digest,
  driver_release,
  cpp_pch: 'codegen/pch/precompiled.hpp',
  objects: [cpu_runtime_objects, loop_objects, child_objects, core_objects],
  cpp_args: [unloadable_flags, pch_flags, llvm_warning_flags],
  include_directories: [cpu_include, cpu_private_include],
  dependencies: [hotforge_dep, declare_dependency(compile_args: llvm_cflags)],
  override_options: together,
  pic: true,
  install: true,
)
subdir('compiler')

cpu_packages = {
  'hotforge-cpu': {
    'description': 'The LLVM backend of Hotforge',
    'library': cpu_library,
    'dependencies': [llvm_dep, libcrypto],
    'requires': have_store ? ['hotforge', libcrypto] : 'hotforge',
    'cflags': llvm_cflags,
    'libs': llvm_libs,
  },
}
# Without LLVM, digests come from libcrypto.
have_isolated = have_store
if have_isolated
  isolated_library = static_library(
    'hotforge-cpu-isolated',
    'isolated/without_llvm.cpp',
    objects: [cpu_runtime_objects, loop_objects, child_objects, core_objects],
    cpp_args: unloadable_flags,
    include_directories: [cpu_include, cpu_private_include],
    dependencies: hotforge_store_dep,
    pic: true,
    install: true,
  )
  isolated_flag = '-DHOTFORGE_CPU_ISOLATED'
  cpu_packages += {
    'hotforge-cpu-isolated': {
      'description': 'The CPU backend of Hotforge, with LLVM in another process',
      'library': isolated_library,
      'dependencies': declare_dependency(compile_args: isolated_flag, dependencies: libcrypto),
      'requires': ['hotforge', libcrypto],
      'cflags': isolated_flag,
      'libs': [],
    },
  }
endif

install_subdir('include/hotforge', install_dir: get_option('includedir'))
tool_paths = {}
foreach name, tool : {'cc': 'cc', 'cxx': 'c++'}
  tool_paths += {'hotforge_' + name: '${prefix}' / get_option('bindir') / 'hotforge-' + tool}
endforeach
foreach name, package : cpu_packages
  dep = declare_dependency(
    sources: compiler_is_built,
    link_with: package['library'],
    compile_args: has_core_flag,
    # Another project must not look for libraries in its build tree once it is installed.
    link_args: [openmp_flags, jit_flags, meson.is_subproject() ? [] : '-Wl,-rpath,' + compiler_build_folder],
    include_directories: cpu_include,
    dependencies: [hotforge_dep, package['dependencies']],
  )
  set_variable(name.underscorify() + '_dep', dep)
  meson.override_dependency(name, dep)
  pkgconfig.generate(
    name: name,
    description: package['description'],
    requires: package['requires'],
    # The run path stands apart from the other -Wl flags, since pkgconf joins those and then fails to escape a space.
    libraries: ['-L${libdir}', '-Wl,-rpath,${libdir}/hotforge', '-l' + name, package['libs'], openmp_flags, jit_flags,
                libraries_for_c],
    extra_cflags: [has_core_flag, package['cflags']],
    variables: tool_paths,
    install_dir: get_option('libdir') / 'pkgconfig',
  )
endforeach
