# Only headers are needed to build: the driver and NVRTC are loaded at run time.
have_cuda = false
cuda_roots = get_option('toolkit') != '' ? [get_option('toolkit')] : ['/usr/local/cuda', '/opt/cuda', '/usr']
foreach root : get_option('cuda').allowed() ? cuda_roots : []
  if fs.exists(root / 'include/cudaTypedefs.h') and fs.exists(root / 'include/nvrtc.h')
    cuda_root = root
    cuda_headers = declare_dependency(compile_args: fs.exists(root / 'include/stdlib.h') ? [] : '-isystem' + root / 'include')
    cuda_version = cpp.get_define('CUDA_VERSION', prefix: '#include <cuda.h>', dependencies: cuda_headers).to_int()
    have_cuda = cuda_version >= 12000
    break
  endif
endforeach
if not have_cuda
  assert(not get_option('cuda').enabled(), 'The CUDA backend needs the headers of CUDA 12 or 13; see -Dtoolkit')
  subdir_done()
endif

cuda_sources = []
foreach room, names : {
  'headers': ['directives', 'header_file', 'header_identity', 'headers', 'spellings', 'standard_headers'],
  'driver': ['compiled', 'device', 'device_copies', 'driver', 'idle_loads', 'known_streams', 'modules', 'variable_table'],
  'ptx': ['imports', 'ptx_kernel', 'ptx_module', 'shared_variables', 'variable_layout', 'variable_uses'],
  'built': ['host_image', 'parameter_facts', 'records'],
  'compile': ['assemble', 'attempts', 'backend', 'child_nvrtc', 'compiler', 'constants', 'deadline', 'kernel_compiler',
              'nvrtc', 'precompiled_headers', 'ptx', 'restricted', 'toolchain', 'wrapper'],
  'stream': ['built_launch', 'event', 'executable', 'launch', 'queue', 'stream', 'timer', 'variables'],
}
  foreach name : names
    cuda_sources += files('src' / room / name + '.cpp')
  endforeach
endforeach
cuda_include = include_directories('include')
cuda_private_include = [include_directories('src'), child_include, device_include]
nvrtc_build_folder = meson.current_build_dir() / 'compiler'

configure_file(
  input: child_build_tree,
  output: 'build_tree.hpp',
  configuration: {'BACKEND': 'cuda', 'FOLDER': meson.is_subproject() ? nvrtc_build_folder : ''},
)
configure_file(
  input: child_build_tree,
  output: 'kernel_build_tree.hpp',
  configuration: {'BACKEND': 'device', 'FOLDER': meson.is_subproject() and have_cpu ? compiler_build_folder : ''},
)

cuda_library = static_library(
  'hotforge-cuda',
  cuda_sources,
  device_digest,
  custom_target(
    output: 'source_digest.hpp',
    depfile: 'source_digest.hpp.d',
    command: [source_digest, 'HOTFORGE_CUDA_DIGEST', '@DEPFILE@', '', meson.current_source_dir(), device_folder, child_folder,
              core_headers],
    capture: true,
  ),
  objects: [child_objects, core_objects],
  include_directories: [cuda_include, cuda_private_include],
  dependencies: [hotforge_dep, cuda_headers],
  override_options: together,
  pic: true,
  install: true,
)
subdir('compiler')

cuda_compiler_folders = [nvrtc_build_folder] + (have_cpu ? [compiler_build_folder] : [])
hotforge_cuda_dep = declare_dependency(
  sources: [nvrtc_is_built, have_cpu ? compiler_is_built : []],
  link_with: cuda_library,
  compile_args: has_core_flag,
  link_args: meson.is_subproject() ? [] : '-Wl,-rpath,' + ':'.join(cuda_compiler_folders),
  include_directories: cuda_include,
  dependencies: hotforge_dep,
)
meson.override_dependency('hotforge-cuda', hotforge_cuda_dep)

install_subdir('include/hotforge', install_dir: get_option('includedir'))
pkgconfig.generate(
  name: 'hotforge-cuda',
  description: 'The CUDA backend of Hotforge',
  requires: 'hotforge',
  libraries: ['-L${libdir}', '-Wl,-rpath,${libdir}/hotforge', '-lhotforge-cuda'],
  extra_cflags: has_core_flag,
  variables: {'hotforge_embed_cuda': '${prefix}' / get_option('bindir') / 'hotforge-embed-cuda'},
  install_dir: get_option('libdir') / 'pkgconfig',
)
