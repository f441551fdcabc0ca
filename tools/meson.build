if have_cpu
  # The installed drivers find the plugin from their own place, so the prefix can be moved.
  private_from_bin = run_command(
    'realpath',
    '--canonicalize-missing',
    '--no-symlinks',
    '--relative-to=' + get_option('prefix') / get_option('bindir'),
    get_option('prefix') / private_folder,
    check: true,
  ).stdout().strip()
  places = {'LLVM_BIN': llvm['bindir'], 'PRIVATE_FROM_BIN': private_from_bin}
  configure_file(input: 'tool_config.hpp.in', output: 'tool_config.hpp', configuration: places)
  tool_config_include = include_directories('.')

  # The tools of a cross build are for the other machine, so scripts/arm-root names a build whose tools run on this one.
  native_build = meson.get_external_property('native_build', '')

  subdir('plugin')
  subdir('driver')
  subdir('compile')
endif

if have_cuda
  subdir('embed_cuda')
endif

wanted = get_option('tool').disable_auto_if(meson.is_subproject())
wanted = wanted.require(have_store, error_message: 'The hotforge tool needs the store option')
tool_needs = [
  dependency('CLI11', include_type: 'system', required: wanted),
  dependency('nlohmann_json', include_type: 'system', required: wanted),
]
have_tool = tool_needs[0].found() and tool_needs[1].found()
if have_tool
  subdir('hotforge')
endif
