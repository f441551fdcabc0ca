cpu_include = include_directories('include')
cpu_stream_sources = files('runtime/event.cpp', 'runtime/stream.cpp')

# dependency('llvm') in Meson 1.0 knows no version above 15, and hotforge-embed needs the Clang of the same LLVM.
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

# A kernel's OpenMP needs LLVM's runtime, which also serves g++'s code if it is linked ahead of libgomp. A program with
# no OpenMP does not come to depend on it.
libomp = llvm['libdir'] / 'libomp.so'
openmp_flags = fs.exists(libomp) ? ['-Wl,--push-state,--as-needed,@0@,--pop-state'.format(libomp)] : []

# With this, a plugin's Jit uses the executable's cache.
jit_flags = ['-Wl,--export-dynamic-symbol=hotforge_jit_cache']

cpu_runtime_sources = files(
  'runtime/backend.cpp',
  'runtime/code_pages.cpp',
  'runtime/compiled.cpp',
  'runtime/debuggers.cpp',
  'runtime/helpers.cpp',
  'runtime/host_graph.cpp',
  'runtime/identity.cpp',
  'runtime/loader.cpp',
  'runtime/machine.cpp',
  'runtime/mapped_image.cpp',
  'runtime/markers.cpp',
  'runtime/perf.cpp',
  'runtime/source.cpp',
  'runtime/symbols.cpp',
  'runtime/unit.cpp',
  'runtime/unwinders.cpp',
)
foreach name : ['channel', 'child_process', 'compiler_pool', 'find_compiler', 'protocol', 'remote_compile']
  cpu_runtime_sources += files('runtime/isolation' / name + '.cpp')
endforeach
cpu_codegen_sources = files(
  'codegen/call_follower.cpp',
  'codegen/captures.cpp',
  'codegen/compile.cpp',
  'codegen/constant_arguments.cpp',
  'codegen/constant_flow.cpp',
  'codegen/emit.cpp',
  'codegen/function_builder.cpp',
  'codegen/host_identity.cpp',
  'codegen/importer.cpp',
  'codegen/link.cpp',
  'codegen/lower.cpp',
  'codegen/optimize.cpp',
  'codegen/parse.cpp',
  'codegen/permanent.cpp',
  'codegen/prepare.cpp',
  'codegen/refusals.cpp',
  'codegen/register_pairs.cpp',
  'codegen/retarget.cpp',
  'codegen/row_loops.cpp',
  'codegen/slots.cpp',
  'codegen/source_lines.cpp',
  'codegen/target_machine.cpp',
)
foreach name : ['analysis', 'body_writer', 'context', 'evaluator', 'facts', 'findings', 'memory_uses', 'node_addresses',
                'original', 'planner', 'specializer', 'writer']
  cpu_codegen_sources += files('codegen/specializer' / name + '.cpp')
endforeach
foreach name : ['access_ranges', 'lanes', 'overlap', 'unrolling', 'vector_width']
  cpu_codegen_sources += files('codegen/loops' / name + '.cpp')
endforeach
foreach name : ['lambdas', 'regions', 'stored_values']
  cpu_codegen_sources += files('codegen/parallel' / name + '.cpp')
endforeach
cpu_sources = cpu_runtime_sources + cpu_codegen_sources
cpu_private_include = include_directories('.', 'runtime', 'codegen')
private_folder = get_option('libdir') / 'hotforge'
compiler_build_folder = meson.current_build_dir() / 'compiler'

configure_file(
  input: 'runtime/build_config.hpp.in',
  output: 'build_config.hpp',
  configuration: {'LLVM_VERSION': llvm_version, 'TRIPLE': run_command(llvm_config, '--host-target', check: true).stdout().strip()},
)
configure_file(
  input: 'runtime/isolation/build_tree.hpp.in',
  output: 'build_tree.hpp',
  configuration: {'FOLDER': meson.is_subproject() ? compiler_build_folder : ''},
)

# Stored code is tied to the sources that made it, and not to a version that someone must remember to raise.
cpu_digest = custom_target(
  input: [cpu_sources, 'codegen/libm.hpp', 'codegen/specializer/known.hpp', 'codegen/specializer/version.hpp',
          'runtime/compiled.hpp', 'runtime/image.hpp', 'runtime/isolation/protocol.hpp', 'runtime/names.hpp', 'runtime/request.hpp',
          'runtime/wire.hpp', 'include/hotforge/cpu/detail/convention.hpp', '../../include/hotforge/declaration.hpp',
          '../../include/hotforge/detail/graph/graph_facts.hpp', '../../include/hotforge/element_type.hpp'],
  output: 'source_digest.hpp',
  command: [source_digest, 'HOTFORGE_CPU_DIGEST', '@INPUT@'],
  capture: true,
)

# Objects that the drivers built are tied in the same way to the plugin that wrote their records.
plugin_sources = []
foreach name : ['copyable', 'kernels', 'plugin', 'references', 'relocatable_code', 'select', 'snapshot', 'stand_ins',
                'weaken', 'write_records']
  plugin_sources += files('../../tools/plugin' / name + '.cpp')
endforeach
# LLVM's own llvm-config.h would not do, since it also names the machine, and the drivers may run on another.
llvm_release = configure_file(output: 'llvm_release.txt', configuration: {'LLVM_VERSION': llvm_version})
driver_release = custom_target(
  input: [plugin_sources, 'runtime/object_records.hpp', 'include/hotforge/cpu/detail/kernel_entry.hpp',
          'include/hotforge/cpu/detail/kernel_image.hpp', llvm_release],
  output: 'driver_release.hpp',
  command: [source_digest, 'HOTFORGE_DRIVER_RELEASE', '@INPUT@'],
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
  pic: true,
  build_by_default: false,
).extract_all_objects(recursive: false)

# They are static, so that a program needs no library path to start.
cpu_library = static_library(
  'hotforge-cpu',
  cpu_codegen_sources,
  objects: [cpu_runtime_objects, core_objects],
  cpp_args: unloadable_flags,
  include_directories: [cpu_include, cpu_private_include],
  dependencies: [hotforge_dep, declare_dependency(compile_args: llvm_cflags)],
  pic: true,
  install: true,
)
subdir('compiler')

cpu_packages = {
  'hotforge-cpu': {
    'description': 'The LLVM backend of Hotforge',
    'library': cpu_library,
    'dependencies': llvm_dep,
    'requires': 'hotforge',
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
    objects: [cpu_runtime_objects, core_objects],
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
foreach name, tool : {'embed': 'embed', 'cc': 'cc', 'cxx': 'c++'}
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
    libraries: ['-L${libdir}', '-Wl,-rpath,${libdir}/hotforge', '-l' + name, package['libs'], openmp_flags, jit_flags],
    extra_cflags: [has_core_flag, package['cflags']],
    variables: tool_paths,
    install_dir: get_option('libdir') / 'pkgconfig',
  )
endforeach
