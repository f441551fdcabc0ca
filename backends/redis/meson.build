wanted = get_option('redis').require(have_store, error_message: 'The Redis store needs the store option')
hiredis = dependency('hiredis', include_type: 'system', required: wanted)
uriparser = dependency('liburiparser', include_type: 'system', required: wanted)
libssl = dependency('libssl', version: '>=3.0', include_type: 'system', required: wanted)
have_redis = hiredis.found() and uriparser.found() and libssl.found()
if not have_redis
  subdir_done()
endif

redis_include = include_directories('include')
redis_library = static_library(
  'hotforge-redis',
  'src/client.cpp',
  'src/cluster.cpp',
  'src/connection.cpp',
  'src/error_replies.cpp',
  'src/inspector.cpp',
  'src/lock.cpp',
  'src/openssl_scope.cpp',
  'src/pool.cpp',
  'src/server_names.cpp',
  'src/socket.cpp',
  'src/store.cpp',
  'src/tls_context.cpp',
  'src/tls_session.cpp',
  'src/url.cpp',
  objects: core_objects,
  include_directories: redis_include,
  dependencies: [hotforge_store_dep, hiredis, uriparser, libssl],
  override_options: together,
  pic: true,
  install: true,
)
hotforge_redis_dep = declare_dependency(
  link_with: redis_library,
  compile_args: has_core_flag,
  include_directories: redis_include,
  dependencies: hotforge_store_dep,
)
meson.override_dependency('hotforge-redis', hotforge_redis_dep)

install_subdir('include/hotforge', install_dir: get_option('includedir'))
pkgconfig.generate(
  name: 'hotforge-redis',
  description: 'The Redis store of Hotforge',
  requires: ['hotforge-store', hiredis, uriparser, libssl],
  libraries: ['-L${libdir}', '-lhotforge-redis'],
  extra_cflags: has_core_flag,
  install_dir: get_option('libdir') / 'pkgconfig',
)
