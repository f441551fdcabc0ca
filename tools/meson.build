if have_cpu
  # The installed tools find the headers and the plugin from their own place, so the prefix can be moved.
  places = {'LLVM_BIN': llvm['bindir']}
  foreach name, folder : {'INCLUDE_FROM_BIN': get_option('includedir'), 'PLUGIN_FROM_BIN': private_folder}
    relative = run_command(
      'realpath',
      '--canonicalize-missing',
      '--no-symlinks',
      '--relative-to=' + get_option('prefix') / get_option('bindir'),
      get_option('prefix') / folder,
      check: true,
    )
    places += {name: relative.stdout().strip()}
  endforeach
  configure_file(input: 'tool_config.hpp.in', output: 'tool_config.hpp', configuration: places)
  tool_config_include = include_directories('.')

  # The tools of a cross build are for the other machine, so scripts/arm-root names a build whose tools run on this one.
  native_build = meson.get_external_property('native_build', '')

  subdir('plugin')
  subdir('driver')
  subdir('host_command')
  subdir('compile')
  subdir('embed')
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
