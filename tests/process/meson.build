plugin = shared_module(
  'plugin',
  'plugin.cpp',
  dependencies: test_core_dep,
  link_args: '-Wl,--version-script=' + meson.current_source_dir() / 'plugin.map',
  override_options: unoptimized,
)
unit_env += {'HOTFORGE_TEST_PLUGIN': plugin.full_path()}
unit_depends += plugin

exits = executable('exit_during_build', 'exit_during_build.cpp', dependencies: test_core_dep, override_options: unoptimized)
foreach caller : ['main', 'thread']
  test('exit_from_' + caller, exits, args: caller, suite: 'core')
endforeach
