hotforge_tool = executable(
  'hotforge',
  'change.cpp',
  'display.cpp',
  'inspect.cpp',
  'main.cpp',
  'open_store.cpp',
  'records.cpp',
  cpp_args: have_redis ? '-DHOTFORGE_WITH_REDIS' : [],
  dependencies: [have_redis ? hotforge_redis_dep : hotforge_store_dep, tool_needs],
  override_options: together + (get_option('optimization') in ['2', '3'] ? ['optimization=1'] : []),
  install: true,
)
