# Both hotforge-embed and hotforge-compile turn the command of the host's compiler into one for Clang.
host_command_dep = declare_dependency(
  link_with: static_library(
    'host_command',
    'compile_commands.cpp',
    'host_flags.cpp',
    'openmp_locks.cpp',
    'run.cpp',
    include_directories: tool_config_include,
    dependencies: declare_dependency(compile_args: llvm_cflags),
  ),
  include_directories: ['.', tool_config_include],
  dependencies: llvm_dep,
)
