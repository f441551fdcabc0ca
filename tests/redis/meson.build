redis_servers_dep = declare_dependency(
  link_with: static_library('servers', 'servers.cpp', dependencies: helpers_dep, override_options: ['optimization=0']),
  include_directories: '.',
  dependencies: helpers_dep,
)

redis_tests = executable(
  'redis_tests',
  'redis_test.cpp',
  include_directories: store_support,
  dependencies: [support_dep, redis_servers_dep, hotforge_redis_dep],
  override_options: ['optimization=0'],
)
if find_program('redis-server', required: get_option('tests').enabled() and get_option('redis').enabled()).found()
  test('redis', redis_tests, env: store_env, depends: have_tool ? hotforge_tool : [], suite: 'redis', timeout: 240)
endif
