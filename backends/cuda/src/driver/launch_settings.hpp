#pragma once

#include <cstddef>
#include <hotforge/cuda/launch.hpp>
#include <optional>
#include <string>
#include <string_view>

namespace hotforge::cuda::detail {

/// Holds what is stored with a kernel's image, to say how it is launched. It is a plain value.
struct LaunchSettings {
  int carveout = -1;
  std::optional<Dim3> block{};  // It is set if the code works with this block only.
  std::optional<Dim3> tile{};   // It is set if the source has a Tiling, and then so is `block`.
  std::size_t shared_bytes = 0;

  /// Returns numbers with spaces between them, which `Parse` takes back.
  [[nodiscard]] std::string ToString() const;
  static std::optional<LaunchSettings> Parse(std::string_view text);
};

}  // namespace hotforge::cuda::detail
