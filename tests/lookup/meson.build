# This one is optimized, since a race may show only in the code that users run.
stress = executable('stress_test', 'stress_test.cpp', dependencies: support_dep, override_options: ['optimization=2'])
test('lookup', stress, suite: 'stress', timeout: 120)
