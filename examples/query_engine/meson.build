engine_sources = files('expression.cpp', 'query.cpp', 'table.cpp')
engine_dep = declare_dependency(
  link_with: static_library(
    'engine',
    compile_with_drivers.process(engine_sources),
    dependencies: hotforge_dep,
    override_options: with_drivers,
  ),
  include_directories: '.',
)
query_engine = executable('query_engine', compile_with_drivers.process('main.cpp'),
                          dependencies: [engine_dep, hotforge_cpu_dep], override_options: with_drivers)
test('query_engine', query_engine, suite: 'examples')
