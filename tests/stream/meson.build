# Built from the sources, so that the sanitizers can run it with LLVM left out.
stream_tests = executable(
  'stream_tests',
  'host_stream_test.cpp',
  cpu_stream_sources,
  include_directories: cpu_include,
  dependencies: support_dep,
  override_options: ['optimization=0'],
)
test('stream', stream_tests, suite: 'stream')
