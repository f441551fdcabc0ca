by_nvcc = custom_target(
  input: 'by_nvcc.cu',
  output: 'by_nvcc.fatbin',
  depend_files: 'kernels.cuh',
  command: [nvcc, '-fatbin', '-arch=all-major', '@INPUT@', '-o', '@OUTPUT@'],
)

# The baseline is a source too, so that it is built before the assembler reads it.
gpu_benchmark = executable(
  'gpu',
  'gpu.cpp',
  by_nvcc,
  cpp_args: [
    '-DNDEBUG',
    '-DBY_NVCC="@0@"'.format(by_nvcc.full_path()),
    '-DKERNEL_TEXT="@0@"'.format(meson.current_source_dir() / 'kernels.cuh'),
  ],
  include_directories: '../../tests/cuda',
  dependencies: [hotforge_cuda_dep, hotforge_store_dep, helpers_dep, cuda_headers],
  build_by_default: false,
)
benchmark('gpu', gpu_benchmark, timeout: 600, verbose: true)

cuda_compiles = executable(
  'cuda_compiles',
  'compiles.cpp',
  cpp_args: '-DNDEBUG',
  dependencies: [hotforge_cuda_dep, hotforge_store_dep, helpers_dep],
  build_by_default: false,
)
benchmark('cuda_compiles', cuda_compiles, timeout: 600, verbose: true)
