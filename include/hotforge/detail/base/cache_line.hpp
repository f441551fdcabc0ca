#pragma once

#include <cstddef>

namespace hotforge::detail {

/// Data that different threads write is kept this many bytes apart, so that they do not slow each other down.
inline constexpr std::size_t kCacheLine = 64;

}  // namespace hotforge::detail
