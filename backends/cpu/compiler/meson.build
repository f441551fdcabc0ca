hotforge_compiler = executable(
  'hotforge-compiler',
  'limits.cpp',
  'main.cpp',
  link_with: cpu_library,
  include_directories: [cpu_include, cpu_private_include],
  dependencies: [hotforge_dep, llvm_dep],
  install_rpath: llvm['libdir'],
  install: true,
)
meson.override_find_program('hotforge-compiler', hotforge_compiler)

# A program looks for the compiler where it looks for libraries, and the packages' flags add this folder to those.
bin_from_private = run_command(
  'realpath',
  '--canonicalize-missing',
  '--no-symlinks',
  '--relative-to=' + get_option('prefix') / private_folder,
  get_option('prefix') / get_option('bindir'),
  check: true,
).stdout().strip()
install_symlink('hotforge-compiler', pointing_to: bin_from_private / 'hotforge-compiler', install_dir: private_folder)

# Whatever has this among its sources gets the compiler built too.
compiler_is_built = custom_target(output: 'compiler_is_built.hpp', command: 'true', capture: true, depends: hotforge_compiler)
