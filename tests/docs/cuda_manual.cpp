// The manual's code for CUDA. It is only compiled.
#include <hotforge/cuda/backend.hpp>
#include <hotforge/hotforge.hpp>

absl::Status FillOnDevice() {
  namespace cuda = hotforge::cuda;
  cuda::Device device = cuda::Device::Open().value();
  hotforge::Cache cache(cuda::Backend::Create(device).value());
  auto fill = cache.Define<absl::Status(cuda::Launch, int*, hotforge::Const<int>)>(
      "fill", cuda::FromCuda("__global__ void Fill(int* out, int n) { out[threadIdx.x] = threadIdx.x % n; }", "Fill"));

  cuda::Stream stream = cuda::Stream::Create(device).value();
  cuda::Buffer out = device.Allocate(32 * sizeof(int)).value();
  absl::Status status = fill({stream, /*grid=*/{1}, /*block=*/{32}}, out.data<int>(), 7);
  return status;
}

absl::Status TransposeOnDevice(hotforge::Cache<hotforge::cuda::Backend>& cache, hotforge::cuda::Source source,
                               hotforge::cuda::Stream& stream, const float* in, float* out, int n) {
  namespace cuda = hotforge::cuda;
  absl::Status status;
  source.tiling = [](const hotforge::Specialization& spec) {
    const int side = spec.Constant<int>(4);
    return cuda::Tiling{.tile = {side, side}, .block = {side, 8}};
  };
  auto transpose =
      cache.Define<absl::Status(cuda::Launch, const float*, float*, int, hotforge::Tuned<int, 16, 32, 64>)>("transpose",
                                                                                                            source);
  status = transpose({stream, /*the whole problem=*/{n, n}}, in, out, n, 32);
  return status;
}
