#pragma once

#include <absl/status/statusor.h>

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "lowered.hpp"

// An unchanged kernel gets its constants from a wrapper: a generated kernel with the same parameters, which overwrites
// those that are in the key and then calls it.
//
//     __global__ void Scale(float* x, int n) { ... }
//     __global__ void hotforge_Scale(float* a0, int a1) { a1 = 64; Scale(a0, a1); }
//
// NVRTC cannot call a `__global__` function, but that word is a macro, so it is redefined as `__device__`. The kernel
// has one caller, so it is inlined. Any thread may call these functions.
namespace hotforge::cuda::detail {

/// Holds what `__launch_bounds__` and the like say of a kernel. A zero says nothing. It is a plain value.
struct KernelAttributes {
  std::int64_t max_threads = 0;
  std::int64_t min_blocks = 0;
  std::int64_t max_cluster_blocks = 0;
  std::int64_t max_registers = 0;
  bool needs_cluster = false;
  std::optional<Dim3> cluster{};
};

/// Their arguments may be any expression, so they are read from the PTX of the kernel as it is. This fails if the
/// kernel has something that a wrapper cannot take over.
absl::StatusOr<KernelAttributes> AttributesIn(std::string_view ptx, const std::string& symbol);

bool HasOneKernel(std::string_view ptx);

/// Returns the text that comes before every source. It has the two kinds of view, and what wrappers use.
const char* Prelude();

/// Returns the directives that make kernels callable. Unless it `drops_attributes`, a kernel with any is an error.
std::string MacrosForWrapper(bool drops_attributes);

/// Says whether a wrapper would have anything to fold.
bool NeedsWrapper(const Lowered& unit);
std::string NameOfWrapper(const Lowered& unit);
/// Returns the text that comes after the source. `restricted` has the numbers of the `__restrict__` parameters.
std::string WriteWrapper(const Lowered& unit, const KernelAttributes& attributes,
                         const std::set<std::size_t>& restricted);

}  // namespace hotforge::cuda::detail
