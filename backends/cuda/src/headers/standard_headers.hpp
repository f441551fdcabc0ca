#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace hotforge::cuda::detail {

/// Takes the place of one of the standard library's headers, which NVRTC lacks. It is a plain value.
struct StandIn {
  std::string text;
  const char* flag = nullptr;  // NVRTC needs it for this text.
};

/// Any thread may call it.
std::optional<StandIn> StandardHeader(std::string_view name);

}  // namespace hotforge::cuda::detail
