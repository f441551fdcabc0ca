# The same program is built in two ways. Without exceptions it must compile a core of its own, even where a library
# offers one, so it is linked with none.
foreach name, how : {
  'no_exceptions': [['-fno-exceptions', '-fno-rtti', '-DHOTFORGE_LIBRARY_HAS_CORE'], hotforge_dep],
  'separate_core': [[], test_core_dep],
}
  if sanitized and name == 'no_exceptions'
    continue  # It is slow to build, and runs nothing that the other does not.
  endif
  program = executable(name, 'whole_core.cpp', cpp_args: how[0], dependencies: how[1], override_options: unoptimized)
  test(name, program, suite: 'core')
endforeach
