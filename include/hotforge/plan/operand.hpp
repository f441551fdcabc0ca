#pragma once

#include <hotforge/argument.hpp>
#include <hotforge/plan/buffer.hpp>
#include <optional>

namespace hotforge::plan {

/// Supplies one item of a kernel's `Dynamic` parameter. Without `access`, `argument` is a constant, which the plan
/// copies. With it, that buffer is passed with the binding, type and extents of `argument`. What `argument` points to
/// must stay valid until `Builder::Kernel` returns.
struct Operand {
  Argument argument;
  std::optional<Access> access{};
};

}  // namespace hotforge::plan
