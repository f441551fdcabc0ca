# Runs a compiler in a child process. Each backend's library contains these objects, which need no compiler themselves.
child_folder = meson.current_source_dir()
child_include = include_directories('..')
child_objects = static_library(
  'hotforge-child',
  'channel.cpp',
  'child_process.cpp',
  'compiler_pool.cpp',
  'find_compiler.cpp',
  'remote_compile.cpp',
  cpp_args: unloadable_flags,
  dependencies: hotforge_dep,
  override_options: together,
  pic: true,
  build_by_default: false,
).extract_all_objects(recursive: false)
child_serve_source = files('serve.cpp')
child_build_tree = files('build_tree.hpp.in')

# A program looks for its compiler where it looks for libraries. So the packages' flags add this folder to those, and it
# has a link to each compiler.
private_folder = get_option('libdir') / 'hotforge'
bin_from_private = run_command(
  'realpath',
  '--canonicalize-missing',
  '--no-symlinks',
  '--relative-to=' + get_option('prefix') / private_folder,
  get_option('prefix') / get_option('bindir'),
  check: true,
).stdout().strip()
