#include <cub/block/block_reduce.cuh>

#include "templates.hpp"

namespace test::kernels {
namespace {

template <class Function>
__global__ void Map(int* values, Function function) {
  values[threadIdx.x] = function(values[threadIdx.x]);
}

template <int kThreads>
__global__ void __launch_bounds__(kThreads) Reduce(float* values, int count) {
  using Block = cub::BlockReduce<float, kThreads>;
  __shared__ typename Block::TempStorage storage;
  float own = 0;
  for (int i = 0; i < count; ++i) own += values[i * kThreads + static_cast<int>(threadIdx.x)];
  const float sum = Block(storage).Sum(own);
  if (threadIdx.x == 0) values[0] = sum;
}

}  // namespace

Folded FoldAndRunLambda(int divisor, const int* added, std::vector<int>& values) {
  const int weights[] = {1, 10, 100};
  const auto digits = [weights, count = 3] __device__(int x) {
    int sum = 0;
    for (int i = 0; i < count; ++i) sum += weights[i] * (x + i);
    return sum;
  };
  const auto function = [=] __device__(int x) { return digits(x) / divisor + *added; };
  using Function = std::remove_const_t<decltype(function)>;
  const Folded folded = Folded::Of<Map<Function>, absl::Status(Launch, int*, Const<Function>)>({}, nullptr, function);
  folded.CheckSame(values, values.data(), function);
  return folded;
}

Folded FoldReduction(int count) {
  return Folded::Of<Reduce<128>, absl::Status(cuda::ConstBlockLaunch, float*, Const<int>)>({.block = {128}}, nullptr,
                                                                                           count);
}

}  // namespace test::kernels
