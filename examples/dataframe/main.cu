// Runs a dataframe's filter and projection on a GPU. The evaluator is an interpreter, and Hotforge turns it into a
// kernel for each expression. With no GPU, it shows how little of the interpreter is left in each.
#include <thrust/count.h>
#include <thrust/device_vector.h>
#include <thrust/equal.h>

#include <algorithm>
#include <cstdio>
#include <hotforge/cuda/backend.hpp>
#include <hotforge/cuda/kernel.hpp>
#include <hotforge/hotforge.hpp>

#include "evaluate.cuh"
#include "queries.hpp"

namespace dataframe {
namespace {

namespace hc = hotforge::cuda;

constexpr std::int64_t kRows = 1 << 22;

template <class Result>
bool Describe(const char* name, const Expression& expression) {
  const std::vector<Instruction> code = expression.Compile();
  const auto backend = hc::Backend::CreateOffline({.architecture = "compute_90"}).value();
  const auto spec =
      hotforge::Signature<Evaluation<Result>>::Specialize(name, {}, {}, code, static_cast<int>(code.size()), nullptr, 0)
          .value();
  const auto unit = backend.Lower(hc::FromKernel<Evaluate<Result>>().template For<Evaluation<Result>>(), spec).value();
  const std::string ptx = backend.Emit(unit, spec).value();
  return std::printf("%s: %zu instructions became %td statements of PTX\n", name, code.size(),
                     std::ranges::count(ptx, ';')) > 0;
}

/// Returns whether the compiled kernel gives what the interpreter does.
template <class Result>
bool Run(const char* name, const Expression& expression, const Table& table, hotforge::Cache<hc::Backend>& cache,
         hc::Stream& stream) {
  const std::vector<Instruction> code = expression.Compile();
  const int count = static_cast<int>(code.size());
  thrust::device_vector<Result> interpreted(kRows);
  thrust::device_vector<Result> compiled(kRows);
  const thrust::device_vector<Instruction> on_device(code);
  Evaluate<<<1024, kBlockSize>>>(table, on_device.data().get(), count, interpreted.data().get(), kRows);
  cudaDeviceSynchronize();

  const auto evaluate = cache.Define<Evaluation<Result>>(name, hc::FromKernel<Evaluate<Result>>());
  absl::Status status = evaluate({stream, {1024}, {kBlockSize}}, table, code, count, compiled.data().get(), kRows);
  status.Update(stream.Synchronize());
  if (!status.ok()) return std::puts(status.ToString().c_str()), false;
  std::printf("%s: %td rows are not zero\n", name, kRows - thrust::count(compiled.begin(), compiled.end(), Result()));
  return thrust::equal(compiled.begin(), compiled.end(), interpreted.begin());
}

bool RunAll(const hc::Device& device) {
  const Lines lines(kRows);
  const std::vector<thrust::device_vector<int>> whole(lines.whole.begin(), lines.whole.end());
  const std::vector<thrust::device_vector<double>> real(lines.real.begin(), lines.real.end());
  Table table{};
  const void** next = table.columns;
  for (const auto& column : whole) *next++ = column.data().get();
  for (const auto& column : real) *next++ = column.data().get();

  hc::Stream stream = hc::Stream::Create(device).value();
  hotforge::Cache cache(hc::Backend::Create(device).value());
  return Run<bool>("discounted", IsDiscounted(), table, cache, stream) &&
         Run<bool>("promoted", IsPromoted(), table, cache, stream) &&
         Run<double>("charge", Charge(), table, cache, stream);
}

}  // namespace
}  // namespace dataframe

int main() {
  using namespace dataframe;
  if (const auto device = hotforge::cuda::Device::Open(); device.ok()) return RunAll(*device) ? 0 : 1;
  std::puts("There is no GPU, so the kernels are only compiled.");
  const bool all = Describe<bool>("discounted", IsDiscounted()) && Describe<bool>("promoted", IsPromoted()) &&
                   Describe<double>("charge", Charge());
  return all ? 0 : 1;
}
