#pragma once

#include <hotforge/cuda/backend.hpp>
#include <hotforge/hotforge.hpp>

#include "checks.hpp"

namespace test {

namespace cuda = hotforge::cuda;
using cuda::Launch;
using hotforge::Const;

/// Writes its constant.
using Store = absl::Status(Launch, int*, Const<int>);
using StoreProgram = hotforge::Program<cuda::Backend, Store>;

inline cuda::Source StoreSource() {
  return cuda::FromCuda("template <int N> __global__ void Store(int* out, int) { *out = N; }",
                        "Store<hotforge::arg2::value>");
}

/// Ends a test program as skipped, by Meson's convention, unless `needed` is OK.
inline bool SkipUnless(const absl::Status& needed) {
  if (needed.ok()) return true;
  std::printf("skipped: %s\n", needed.ToString().c_str());
  std::exit(77);
}

}  // namespace test
