project(
  'hotforge',
  'cpp',
  version: '0.3.0',
  license: 'Apache-2.0',
  meson_version: '>=1.0',
  default_options: ['cpp_std=c++20', 'warning_level=3', 'buildtype=release', 'pkgconfig.relocatable=true'],
)

cpp = meson.get_compiler('cpp')
fs = import('fs')
pkgconfig = import('pkgconfig')

if not meson.is_subproject()
  add_project_arguments(
    cpp.get_supported_arguments('-Wshadow', '-Wconversion', '-Wthread-safety', '-ffp-contract=off'),
    cpp.get_supported_arguments('-Wno-c2y-extensions'),  # doctest uses __COUNTER__.
    language: 'cpp',
  )
endif

# Most of a file's time goes into the headers of LLVM, Abseil and the standard library, so a target's files are built
# together. Meson's own option would also reach the subprojects, whose files cannot be.
together = get_option('build_together') ? ['unity=on', 'unity_size=16'] : []

# Without this, g++ lists none of a precompiled header's own headers, and ccache misses a change to them.
pch_flags = cpp.get_id() == 'gcc' ? ['-fpch-deps'] : []

# Each library's name in pkg-config, and the coarser one that has it in the wrap.
abseil = []
foreach part, in_wrap : {
  'synchronization': 'synchronization',
  'statusor': 'status',
  'status': 'status',
  'cord': 'strings',
  'strings': 'strings',
  'str_format': 'strings',
  'time': 'time',
}
  abseil += dependency('absl_' + part, include_type: 'system', fallback: ['abseil-cpp', 'absl_@0@_dep'.format(in_wrap)])
endforeach
boost = dependency('boost', version: '>=1.74', include_type: 'system')
threads = dependency('threads')

hotforge_dep = declare_dependency(
  include_directories: 'include',
  dependencies: [abseil, boost, threads],
)
meson.override_dependency('hotforge', hotforge_dep)

install_subdir('include/hotforge', install_dir: get_option('includedir'))
pkgconfig.generate(
  name: 'hotforge',
  description: 'A cache for code that is compiled at run time',
  requires: ['absl_synchronization', 'absl_statusor'],  # They imply the rest, and pkg-config is slow.
  libraries: '-pthread',
  install_dir: get_option('libdir') / 'pkgconfig',
)

libcrypto = dependency('libcrypto', include_type: 'system', required: get_option('store'))
have_store = libcrypto.found()
if have_store
  hotforge_store_dep = declare_dependency(dependencies: [hotforge_dep, libcrypto])
  meson.override_dependency('hotforge-store', hotforge_store_dep)
  pkgconfig.generate(
    name: 'hotforge-store',
    description: 'Stores of compiled code for Hotforge',
    requires: ['hotforge', libcrypto],
    install_dir: get_option('libdir') / 'pkgconfig',
  )
endif

# For compilers that tests and benchmarks run themselves.
abseil_in_wrap = meson.global_source_root() / 'subprojects/abseil-cpp-20250814.1'
include_flags = [
  '-I' + meson.current_source_dir() / 'include',
  '-I' + meson.current_source_dir() / 'backends/cpu/include',
  '-I' + abseil[0].get_variable(pkgconfig: 'includedir', default_value: abseil_in_wrap),
]

# Stored code is tied to the sources that made it, and not to a version that someone must remember to raise. A backend's
# digest covers its own folder and this one.
source_digest = find_program('scripts/source-digest')
core_headers = meson.current_source_dir() / 'include'

subdir('backends/core')
subdir('backends/child')
subdir('backends/device')
subdir('backends/cpu')
subdir('backends/cuda')
subdir('backends/redis')
subdir('tools')
subdir('cmake')

# The project's own .cu files need the drivers and the whole toolkit.
builds_cuda_files = (have_cpu and have_cuda and fs.exists(cuda_root / 'nvvm/libdevice') and not meson.is_cross_build()
                     and get_option('b_sanitize') == 'none')
if builds_cuda_files
  # The flags of their host code must not reach their kernels.
  cuda_file_flags = ['--cuda-path=' + cuda_root, '-Xarch_device', '-O3', '-Xarch_device', '-ffp-contract=fast-honor-pragmas']
  cuda_runtime_dep = declare_dependency(dependencies: [cpp.find_library('cudart_static', dirs: [cuda_root / 'lib64', cuda_root / 'lib']), cuda_headers])
endif

foreach folder : ['examples', 'tests', 'benchmarks']
  if get_option(folder).disable_auto_if(meson.is_subproject()).allowed()
    subdir(folder)
  endif
endforeach

summary('CPU', have_cpu ? 'LLVM ' + llvm_version : 'left out', section: 'Parts')
summary('CUDA', have_cuda ? 'headers of CUDA @0@'.format(cuda_version / 1000) : 'left out', section: 'Parts')
summary({'Stores': have_store, 'Redis': have_redis, 'hotforge tool': have_tool}, bool_yn: true, section: 'Parts')
