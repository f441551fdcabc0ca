# This one is optimized, since a race may show only in the code that users run.
stress = executable('stress_test', 'stress_test.cpp', dependencies: support_dep, override_options: ['optimization=2'])
test('lookup', stress, args: emulation_args, suite: 'stress', timeout: 120)

# The installed Boost.Fiber does not tell the sanitizers of its switches.
boost_fiber = dependency('boost', modules: ['fiber', 'context'], include_type: 'system', required: false)
if sanitized or not boost_fiber.found()
  skipped += {'work stealing': 'it needs Boost.Fiber, and no sanitizer'}
else
  program = executable('work_stealing_test', 'work_stealing_test.cpp', dependencies: [support_dep, boost_fiber],
                       override_options: ['optimization=2'])
  test('work stealing', program, suite: 'stress', timeout: 120)
endif
