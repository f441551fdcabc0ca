hotforge_compiler = executable(
  'hotforge-compiler',
  'limits.cpp',
  'main.cpp',
  child_serve_source,
  device_digest,
  link_with: cpu_library,
  include_directories: [cpu_include, cpu_private_include],
  dependencies: [hotforge_dep, llvm_dep],
  override_options: together,
  install_rpath: llvm['libdir'],
  install: true,
)
meson.override_find_program('hotforge-compiler', hotforge_compiler)

install_symlink('hotforge-compiler', pointing_to: bin_from_private / 'hotforge-compiler', install_dir: private_folder)

# Whatever has this among its sources gets the compiler built too.
compiler_is_built = custom_target(output: 'compiler_is_built.hpp', command: 'true', capture: true, depends: hotforge_compiler)
