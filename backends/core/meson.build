# Without this, g++ marks any shared object that links one of our libraries so that it is never unloaded.
unloadable_flags = cpp.get_supported_arguments('-fno-gnu-unique')

# The code for a miss, compiled once. Each backend's library contains this object, so linking one needs nothing more.
core_source = files('core.cpp')
core_objects = static_library(
  'hotforge-core',
  core_source,
  cpp_args: ['-DHOTFORGE_SEPARATE_CORE', unloadable_flags] + (get_option('debug') ? [] : ['-DNDEBUG']),
  dependencies: hotforge_dep,
  pic: true,
  build_by_default: false,
).extract_all_objects(recursive: false)

# The users of such a library get this flag, which leaves that code out of their own files.
has_core_flag = '-DHOTFORGE_LIBRARY_HAS_CORE'
