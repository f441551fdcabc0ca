test('quoted', find_program('quoted'), args: meson.project_source_root(), suite: 'docs')
test('errors', find_program('errors'), args: meson.project_source_root(), suite: 'docs')

if have_redis
  unit_sources += {'docs': ['manual_test.cpp']}
else
  skipped += {'docs': 'the Redis store was left out'}
endif

if have_cuda and not sanitized
  unit_depends += static_library('cuda_manual', 'cuda_kernels.cpp', 'cuda_manual.cpp', dependencies: [hotforge_cuda_dep, cuda_headers],
                                 override_options: unoptimized)
endif
