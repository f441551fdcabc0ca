#pragma once

#include <cstdint>
#include <vector>

#include "exchange/host_graph.hpp"

namespace hotforge::cpu::detail {

/// Says where a kernel's calls cross an *edge*. A *unit* is what the host's compiler optimized together: one file, or
/// with LTO one binary. An edge is a call from one unit into another.
///
/// To follow a call across an edge is link-time optimization that the program's build did not ask for, and programs
/// rely on what an edge hides. So a compile that may cross one takes these steps:
///
/// | Where | What stays as in the host |
/// |---|---|
/// | this class | Arithmetic in another unit runs in the floating-point environment that its caller set |
/// | importer | Types, `const` and the attributes of a declaration hold only in their own unit |
/// | promises | A broken promise, such as that of no overflow, does no harm outside its function |
/// | barriers | A call through which threads synchronize keeps reads and writes on their side of it |
/// | wipes | Memory that is cleared just before its life ends is cleared |
///
/// It never changes, so any thread may use it.
class Units {
 public:
  explicit Units(const HostGraph& graph);

  /// Says whether the kernel can reach a function of another unit than its own.
  [[nodiscard]] bool has_edges() const { return has_edges_; }

  /// Says whether a definition may test or set the floating-point environment around its own arithmetic.
  [[nodiscard]] bool ControlsEnvironment(std::uint32_t definition) const { return controls_environment_[definition]; }

  /// Says whether the calls from one definition to another must go to the host.
  [[nodiscard]] bool MustStayApart(std::uint32_t caller, std::uint32_t callee) const;

 private:
  [[nodiscard]] std::uint32_t UnitOf(std::uint32_t definition) const;
  void MarkInsideEnvironment(std::uint32_t definition);

  const HostGraph& graph_;
  bool has_edges_ = false;
  std::vector<bool> controls_environment_;
  std::vector<bool> is_inside_environment_;  // These are the above, and all that they reach within their units.
};

}  // namespace hotforge::cpu::detail
