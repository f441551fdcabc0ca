dataframe = executable(
  'dataframe',
  compile_cuda_with_drivers.process('main.cu', extra_args: cuda_file_flags + '--cuda-gpu-arch=sm_80'),
  dependencies: [hotforge_cuda_dep, cuda_runtime_dep],
  override_options: with_drivers + quick_to_build,
)
test('dataframe', dataframe, suite: ['examples', 'gpu'])
