# The code for a miss, compiled once. Each backend's library contains this object, so linking one needs nothing more.
core_source = files('core.cpp')
core_objects = static_library(
  'hotforge-core',
  core_source,
  cpp_args: ['-DHOTFORGE_SEPARATE_CORE'] + (get_option('debug') ? [] : ['-DNDEBUG']),
  dependencies: hotforge_dep,
  pic: true,
  build_by_default: false,
).extract_all_objects(recursive: false)

# The users of such a library get this flag, which leaves that code out of their own files.
has_core_flag = '-DHOTFORGE_LIBRARY_HAS_CORE'
