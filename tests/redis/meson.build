if not have_redis
  skipped += {'redis': 'the Redis store was left out'}
  subdir_done()
endif

redis_servers_dep = declare_dependency(
  link_with: static_library('servers', 'relay.cpp', 'servers.cpp', dependencies: helpers_dep, override_options: unoptimized),
  include_directories: '.',
  dependencies: helpers_dep,
)
unit_needs += [hotforge_redis_dep, redis_servers_dep]

if find_program('redis-server', required: get_option('tests').enabled() and get_option('redis').enabled()).found()
  unit_sources += {
    'redis': [
      'ages_test.cpp',
      'certificates.cpp',
      'connections_test.cpp',
      'failover_test.cpp',
      'host_test.cpp',
      'listing_test.cpp',
      'redis_test.cpp',
      'refusals_test.cpp',
      'tls_files_test.cpp',
      'tls_host_test.cpp',
      'tls_test.cpp',
      'tls_verification_test.cpp',
      'waiting_test.cpp',
    ],
  }
  unit_needs += libssl
  # This one is a program of its own, because its statics must be older than OpenSSL's exit handler.
  exits_with_tls = executable('exits_with_tls', 'exits_with_tls.cpp', dependencies: hotforge_redis_dep, override_options: unoptimized)
  unit_env += {'HOTFORGE_TEST_EXITS_WITH_TLS': exits_with_tls.full_path()}
  unit_depends += exits_with_tls
else
  skipped += {'redis': 'redis-server is not installed'}
endif
