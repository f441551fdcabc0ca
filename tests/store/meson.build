store_support = include_directories('.')
store_env = {'HOTFORGE_TEST_SOURCE': meson.project_source_root() / 'tests'}
if have_tool
  store_env += {'HOTFORGE_TEST_TOOL': hotforge_tool.full_path()}
endif

store_tests = executable(
  'store_tests',
  'caching_test.cpp',
  'directory_test.cpp',
  'format_test.cpp',
  have_tool ? 'tool_test.cpp' : [],
  dependencies: [support_dep, hotforge_store_dep, json],
  override_options: ['optimization=0'],
)
test('store', store_tests, env: store_env, depends: have_tool ? hotforge_tool : [], suite: 'store', timeout: 240)
