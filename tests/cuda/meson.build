if not have_cuda or not have_store
  skipped += {'cuda': 'the CUDA backend or the stores were left out'}
  subdir_done()
endif

# It has the driver's soname, so the backend's dlopen finds it already loaded.
driver_double = shared_library(
  'cuda',
  'driver_functions.cpp',
  'driver_objects.cpp',
  soversion: '1',
  include_directories: cuda_private_include,
  dependencies: [cuda_headers, hotforge_dep.partial_dependency(compile_args: true, includes: true)],
  override_options: unoptimized,
)
unit_sources += {'cuda': ['child_test.cpp', 'cluster_test.cpp', 'device_time_test.cpp', 'double_test.cpp', 'embed_test.cpp',
                          'headers_test.cpp', 'idle_load_test.cpp', 'libraries_test.cpp', 'nvrtc_test.cpp', 'plan_test.cpp',
                          'precompiled_test.cpp', 'tiling_test.cpp', 'toolchain_test.cpp', 'variables_test.cpp',
                          'wrapper_test.cpp']}
unit_extras += embed_cuda.process('embedded/scale.cu', extra_args: meson.current_source_dir() / 'embedded/outside')
unit_needs += [hotforge_cuda_dep, cuda_headers, declare_dependency(link_with: driver_double, include_directories: cuda_private_include)]
unit_env += {'HOTFORGE_TEST_EMBED_CUDA': hotforge_embed_cuda.full_path()}

nvcc_for_tests = find_program(cuda_root / 'bin/nvcc', required: false)
if nvcc_for_tests.found() and not sanitized
  test('headers under nvcc', nvcc_for_tests, suite: 'cuda', timeout: 300,
       args: ['-std=c++20', '-w', has_core_flag, include_flags, '-I' + meson.project_source_root() / 'backends/cuda/include',
              '-c', files('in_cu_file.cu'), '-o', meson.current_build_dir() / 'in_cu_file.o'])
else
  skipped += {'headers under nvcc': 'nvcc is not installed, or the build has a sanitizer'}
endif

gpu_tests = executable(
  'gpu_tests',
  'gpu_code_test.cpp',
  'gpu_device_time_test.cpp',
  'gpu_launches_test.cpp',  # Tests run in the order of their files' names, and this one's last must end them.
  dependencies: [support_dep, hotforge_cuda_dep, hotforge_store_dep, cuda_headers],
  override_options: unoptimized,
)
test('gpu', gpu_tests, suite: 'gpu', timeout: 240)
