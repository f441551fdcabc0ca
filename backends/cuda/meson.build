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
  'headers': ['directives', 'header_file', 'header_identity', 'headers', 'standard_headers'],
  'driver': ['device', 'driver', 'launch_settings', 'modules'],
  'compile': ['backend', 'compiler', 'constants', 'deadline', 'nvrtc', 'precompiled_headers', 'ptx', 'toolchain',
              'wrapper'],
  'stream': ['event', 'launch', 'queue', 'stream', 'timer'],
}
  foreach name : names
    cuda_sources += files('src' / room / name + '.cpp')
  endforeach
endforeach
cuda_include = include_directories('include')
cuda_private_include = include_directories('src')

cuda_library = static_library(
  'hotforge-cuda',
  cuda_sources,
  custom_target(
    output: 'source_digest.hpp',
    depfile: 'source_digest.hpp.d',
    command: [source_digest, 'HOTFORGE_CUDA_DIGEST', '@DEPFILE@', '', meson.current_source_dir(), core_headers],
    capture: true,
  ),
  objects: core_objects,
  include_directories: [cuda_include, cuda_private_include],
  dependencies: [hotforge_dep, cuda_headers],
  override_options: together,
  pic: true,
  install: true,
)
hotforge_cuda_dep = declare_dependency(
  link_with: cuda_library,
  compile_args: has_core_flag,
  include_directories: cuda_include,
  dependencies: hotforge_dep,
)
meson.override_dependency('hotforge-cuda', hotforge_cuda_dep)

install_subdir('include/hotforge', install_dir: get_option('includedir'))
pkgconfig.generate(
  name: 'hotforge-cuda',
  description: 'The CUDA backend of Hotforge',
  requires: 'hotforge',
  libraries: ['-L${libdir}', '-lhotforge-cuda'],
  extra_cflags: has_core_flag,
  variables: {'hotforge_embed_cuda': '${prefix}' / get_option('bindir') / 'hotforge-embed-cuda'},
  install_dir: get_option('libdir') / 'pkgconfig',
)
