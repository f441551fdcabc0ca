if not have_redis
  skipped += {'redis': 'the Redis store was left out'}
  subdir_done()
endif

redis_servers_dep = declare_dependency(
  link_with: static_library('servers', 'servers.cpp', dependencies: helpers_dep, override_options: unoptimized),
  include_directories: '.',
  dependencies: helpers_dep,
)
unit_needs += [hotforge_redis_dep, redis_servers_dep]

if find_program('redis-server', required: get_option('tests').enabled() and get_option('redis').enabled()).found()
  unit_sources += {'redis': ['failover_test.cpp', 'host_test.cpp', 'listing_test.cpp', 'redis_test.cpp']}
else
  skipped += {'redis': 'redis-server is not installed'}
endif
