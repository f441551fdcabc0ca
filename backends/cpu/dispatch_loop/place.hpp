#pragma once

#include <compare>
#include <cstdint>

namespace hotforge::cpu::detail {

/// Names a site in this process: a guest instruction, and the marker through which it is reached. It is a plain value.
struct Place {
  std::uintptr_t pc = 0;
  std::uint32_t marker = 0;

  auto operator<=>(const Place&) const = default;
};

}  // namespace hotforge::cpu::detail
