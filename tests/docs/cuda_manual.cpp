// The manual's code for CUDA. It is only compiled.
#include <array>
#include <hotforge/cuda/backend.hpp>
#include <hotforge/hotforge.hpp>

absl::Status FillOnDevice() {
  namespace hc = hotforge::cuda;
  hc::Device device = hc::Device::Open().value();
  hotforge::Cache cache(hc::Backend::Create(device).value());
  auto fill = cache.Define<absl::Status(hc::Launch, int*, hotforge::Const<int>)>(
      "fill", hc::FromCuda("__global__ void Fill(int* out, int n) { out[threadIdx.x] = threadIdx.x % n; }", "Fill"));

  hc::Stream stream = hc::Stream::Create(device).value();
  hc::Buffer out = device.Allocate(32 * sizeof(int)).value();
  absl::Status status = fill({stream, /*grid=*/{1}, /*block=*/{32}}, out.data<int>(), 7);
  return status;
}

absl::Status TransposeOnDevice(hotforge::Cache<hotforge::cuda::Backend>& cache, hotforge::cuda::Source source,
                               hotforge::cuda::Stream& stream, const float* in, float* out, int n) {
  namespace hc = hotforge::cuda;
  absl::Status status;
  source.tiling = [](const hotforge::Specialization& spec) {
    const int side = spec.Constant<int>(4);
    return hc::Tiling{.tile = {side, side}, .block = {side, 8}};
  };
  auto transpose = cache.Define<absl::Status(hc::Launch, const float*, float*, int, hotforge::Tuned<int, 16, 32, 64>)>(
      "transpose", source);
  status = transpose({stream, /*the whole problem=*/{n, n}}, in, out, n, 32);
  return status;
}

absl::Status BlurOnDevice(hotforge::Cache<hotforge::cuda::Backend>& cache, hotforge::cuda::Source source,
                          hotforge::cuda::Stream& stream, float* image, const std::array<float, 7>& weights,
                          int& launches) {
  namespace hc = hotforge::cuda;
  absl::Status status;
  source.variables = {"weights", "launches"};
  auto blur = cache.Define<absl::Status(hc::Launch, float*, hotforge::Const<int>)>("blur", source);
  status.Update(source.variables.Write(stream, "weights", weights.data(), sizeof weights));
  status.Update(blur({stream, {64}, {256}}, image, 3));
  status.Update(source.variables.Read(stream, "launches", &launches, sizeof launches));
  return status;
}
