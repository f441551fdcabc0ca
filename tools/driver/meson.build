subdir('cuda')

drivers = []
foreach name, clang : {'hotforge-cc': 'clang', 'hotforge-c++': 'clang++'}
  driver = executable(
    name,
    'cuda_flags.cpp',
    'main.cpp',
    driver_release,
    cpp_args: ['-DHOTFORGE_DRIVER_NAME="@0@"'.format(name), '-DHOTFORGE_CLANG_NAME="@0@"'.format(clang)],
    include_directories: [tool_config_include, child_include],
    override_options: together,
    link_depends: [hotforge_plugin, cuda_support],  # So whatever needs a driver gets these too, and ccache sees them change.
    install: true,
  )
  meson.override_find_program(name, driver)
  drivers += driver
endforeach

# CMake takes `hotforge-` for a toolchain's prefix, and looks for these tools under it. They read Clang's bitcode or its
# flags, so those of another LLVM would not do.
foreach tool : ['llvm-ar', 'llvm-ranlib', 'llvm-nm', 'clang-scan-deps']
  configure_file(
    input: tool.startswith('llvm-') ? 'llvm-tool.in' : tool + '.in',
    output: 'hotforge-' + tool,
    configuration: {'LLVM_BIN': llvm['bindir'], 'TOOL': tool},
    install_dir: get_option('bindir'),
    install_mode: 'rwxr-xr-x',
  )
endforeach
