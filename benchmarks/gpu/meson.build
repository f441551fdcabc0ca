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

if not builds_cuda_files
  subdir_done()
endif

cuda_file_includes = [include_flags, '-I' + meson.project_source_root() / 'backends/cuda/include']
benchmark('cuda_build_time', find_program('build_time'), args: [drivers[1], cuda_root, has_core_flag, cuda_file_includes],
          timeout: 900, verbose: true)

baselines = custom_target(
  input: 'baselines.cu',
  output: 'baselines.o',
  depfile: 'baselines.d',
  command: [nvcc, '-std=c++20', '-w', '-arch=sm_80', '-gencode=arch=compute_90,code=sm_90', cuda_file_includes, '-MD', '-MF', '@DEPFILE@',
            '-c', '@INPUT@', '-o', '@OUTPUT@'],
)
foreach name, more : {'folding': [], 'folded_on_gpu': baselines}
  program = executable(
    name,
    compile_cuda_with_drivers.process(name + '.cu', extra_args: cuda_file_flags + ['--cuda-gpu-arch=sm_80', '--cuda-gpu-arch=sm_90']),
    more,
    cpp_args: ['-DNDEBUG', '-DSOURCE_FOLDER="@0@"'.format(meson.current_source_dir())],
    dependencies: [hotforge_cuda_dep, hotforge_store_dep, cuda_runtime_dep],
    override_options: with_drivers,
    build_by_default: false,
  )
  benchmark('cuda_' + name, program, args: meson.current_build_dir() / 'store', timeout: 600, verbose: true)
endforeach
