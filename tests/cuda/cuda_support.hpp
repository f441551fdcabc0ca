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

/// Writes its extents and its constant as digits, negated unless all were known when it was compiled.
using Measure = hotforge::Widenable<absl::Status(Launch, hotforge::Shaped<int, 2>, Const<int>)>;

inline cuda::Source MeasureSource() {
  return cuda::FromCuda(R"(
    __global__ void Measure(hotforge::View<int, 2> out, int n) {
      using namespace hotforge;
      static_assert(arg1::rank == 2);
      static_assert(arg1::extent_or(0, -5) == 2 && arg1::known_extents[0] == 2 && arg1::known == arg2::known);
      const long long digits = 10000 * arg1::extent_or(0, out.extents[0]) + 100 * arg1::extent_or(1, out.extents[1]) + arg2::value_or(n);
      *out.data = arg1::known ? digits : -digits;
    })",
                        "Measure");
}

/// Ends a test program as skipped, by Meson's convention, unless `needed` is OK.
inline bool SkipUnless(const absl::Status& needed) {
  if (needed.ok()) return true;
  std::printf("skipped: %s\n", needed.ToString().c_str());
  std::exit(77);
}

}  // namespace test
