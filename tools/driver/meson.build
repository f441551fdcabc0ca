drivers = []
foreach name, clang : {'hotforge-cc': 'clang', 'hotforge-c++': 'clang++'}
  driver = executable(
    name,
    'main.cpp',
    driver_release,
    cpp_args: ['-DHOTFORGE_DRIVER_NAME="@0@"'.format(name), '-DHOTFORGE_CLANG_NAME="@0@"'.format(clang)],
    include_directories: tool_config_include,
    link_depends: hotforge_plugin,  # So whatever needs a driver gets the plugin too, and ccache sees it change.
    install: true,
  )
  meson.override_find_program(name, driver)
  drivers += driver
endforeach
