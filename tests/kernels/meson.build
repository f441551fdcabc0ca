if not builds_cuda_files or not have_store
  skipped += {'kernels': 'a backend, the stores or the CUDA toolkit were left out, or the build has a sanitizer'}
  subdir_done()
endif

kernel_tests = executable(
  'kernel_tests',
  'emulator.cpp',
  'folded.cpp',
  'folding_test.cpp',
  'interpreters_test.cpp',
  'jit_test.cpp',
  'launch_test.cpp',
  'runtime_double.cpp',
  compile_cuda_with_drivers.process('kernels.cu', 'templates.cu', extra_args: cuda_file_flags + '--cuda-gpu-arch=sm_80'),
  device_digest,
  include_directories: [cuda_private_include, include_directories('../cuda', '../../backends/cpu/codegen')],
  link_with: driver_double,
  dependencies: [support_dep, hotforge_cpu_dep, hotforge_cuda_dep, hotforge_store_dep, cuda_headers],
  override_options: ['optimization=0'] + with_drivers,
)
test('kernels', kernel_tests, suite: 'kernels', timeout: 300)
test('cuda::Jit', kernel_tests, args: ['--no-skip', '--source-file=*jit_test.cpp'], suite: 'kernels')
test('CUDA files', find_program('cuda_files'), args: [meson.global_build_root(), cuda_root], depends: installed, suite: 'kernels',
     timeout: 600, priority: 1)
