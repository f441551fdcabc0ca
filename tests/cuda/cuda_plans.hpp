#pragma once

#include <hotforge/plan.hpp>

#include "cuda_support.hpp"

namespace test::cuda_plans {

namespace plan = hotforge::plan;
using Runner = plan::Runner<cuda::Stream>;
using Builder = plan::Builder<cuda::Stream>;
using Plans = hotforge::Cache<plan::Backend<cuda::Stream>>;

/// Stores 3 and 4 in temporaries, and has a kernel add them through a tuple.
inline auto DefineGather(Plans& plans, hotforge::Cache<cuda::Backend>& kernels, const StoreProgram& store) {
  const auto sum = kernels.Define<absl::Status(Launch, int* const*, int)>(
      "sum", cuda::FromCuda("__global__ void Sum(int* const* t, int k) { *t[2] = k * *t[0] + *t[1]; }", "Sum"));
  return plans.Define<absl::Status(Runner&, int*)>("gather", [=](Builder& b) {
    const auto cell = plan::ArrayOf<int>({1});
    const auto x = b.Temporary("x", cell);
    const auto y = b.Temporary("y", cell);
    const auto z = b.Temporary("z", cell);
    const auto tuple = b.Temporary("tuple", plan::ArrayOf<void*>({3}));
    b.Kernel("x", store, Launch{}, plan::Write(x), 3);
    b.Kernel("y", store, Launch{}, plan::Write(y), 4);
    b.Tuple("pack", tuple, {plan::Read(x), plan::Read(y), plan::Write(z)});
    b.Kernel("sum", sum, Launch{}, plan::Read(tuple), 10);
    b.CopyOut("out", b.Result("out", 1, cell), z);
  });
}

/// Stores 5 in a temporary, and copies that to device memory. It can be captured.
inline auto DefineRelay(Plans& plans, const StoreProgram& store) {
  return plans.Define<absl::Status(Runner&, int*)>("relay", [=](Builder& b) {
    const auto t = b.Temporary("t", plan::ArrayOf<int>({1}));
    b.Kernel("store", store, Launch{}, plan::Write(t), 5);
    b.Copy("copy", b.Result("out", 1, plan::ArrayOf<int>({1})), t);
  });
}

}  // namespace test::cuda_plans
