# Clang supplies LLVM's symbols, and has no sanitizer's run-time library.
hotforge_plugin = shared_module(
  'hotforge-plugin',
  plugin_sources,
  driver_release,
  name_prefix: '',
  cpp_args: [llvm_cflags, '-fno-sanitize=all'],
  link_args: '-fno-sanitize=all',
  include_directories: [cpu_include, cpu_private_include],
  gnu_symbol_visibility: 'inlineshidden',
  install: true,
  install_dir: private_folder,
)
