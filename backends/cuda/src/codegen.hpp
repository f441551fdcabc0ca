#pragma once

#include <absl/status/statusor.h>

#include <hotforge/cuda/backend.hpp>
#include <string>
#include <vector>

namespace hotforge::cuda::detail {

/// Names the generated header that is included ahead of every C++ source.
inline constexpr const char* kConstantsHeader = "hotforge/constants.h";

/// Removes the UTF-8 byte order mark that some Windows editors put first, which NVRTC rejects.
inline std::string WithoutByteOrderMark(std::string text) {
  return text.starts_with("\xEF\xBB\xBF") ? text.substr(3) : text;
}

/// Returns the text of the constants header, which defines each keyed parameter N in the namespace `hotforge::argN`.
absl::StatusOr<std::string> WriteConstants(const Specialization& spec);

/// Adds to `unit.headers` every header that `unit.text` may include. NVRTC is given no include directory, so it can
/// read no other file.
absl::Status GatherHeaders(const Source& source, Lowered& unit);

/// Describes the NVRTC that was loaded. It is a plain value.
struct CompilerFacts {
  std::string version;
  std::vector<int> architectures;  // Compute capabilities such as 90, in rising order.
};

/// Holds the output of one compile, whose image is a cubin or PTX. It is a plain value.
struct Compiled {
  std::string image;
  std::string kernel;  // The kernel's symbol in the image.
};

/// Loads NVRTC at the first call. Later calls return the same facts, or the same error.
absl::StatusOr<CompilerFacts> DescribeNvrtc();
/// Compiles C++ with NVRTC, to a cubin for `sm_NN` or to PTX for `compute_NN`. NVRTC must have loaded successfully.
absl::StatusOr<Compiled> CompileCuda(const Lowered& unit, const std::string& architecture,
                                     std::vector<std::string> flags);
/// Compiles PTX with the driver, to a cubin for the context's device.
absl::StatusOr<Compiled> CompilePtx(const Lowered& unit, const Context& context);

}  // namespace hotforge::cuda::detail
