#pragma once

#include <absl/status/statusor.h>

#include <hotforge/cuda/backend.hpp>
#include <string>
#include <vector>

namespace hotforge::cuda::detail {

inline constexpr const char* kConstantsHeader = "hotforge/constants.h";

/// NVRTC rejects the mark that Windows editors put first.
inline std::string WithoutByteOrderMark(std::string text) {
  return text.starts_with("\xEF\xBB\xBF") ? text.substr(3) : text;
}

// constants.cpp
absl::StatusOr<std::string> WriteConstants(const Specialization& spec);

// headers.cpp: adds every header that `unit.text` may include. NVRTC is given no directory, so it reads no other.
absl::Status GatherHeaders(const Source& source, Lowered& unit);

// codegen.cpp
struct CompilerFacts {
  std::string version;
  std::vector<int> architectures;  // Rising.
};
struct Compiled {
  std::string image;
  std::string kernel;  // Its lowered name.
};

absl::StatusOr<CompilerFacts> DescribeNvrtc();
/// A cubin for `sm_NN`, or PTX for `compute_NN`.
absl::StatusOr<Compiled> CompileCuda(const Lowered& unit, const std::string& architecture,
                                     std::vector<std::string> flags);
absl::StatusOr<Compiled> CompilePtx(const Lowered& unit, const Context& context);

}  // namespace hotforge::cuda::detail
