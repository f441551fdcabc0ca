#pragma once

#include <hotforge/argument.hpp>
#include <hotforge/plan/buffer.hpp>
#include <optional>

namespace hotforge::plan {

/// Supplies one item of a kernel's `Dynamic` parameter. It is a plain value.
struct Operand {
  /// Gives the item's binding, type and extents. Without `access` it is a constant, which the plan copies. What it
  /// points to must stay valid until `Builder::Kernel` returns.
  Argument argument;
  /// If set, this buffer is passed as the item's data.
  std::optional<Access> access{};
};

}  // namespace hotforge::plan
