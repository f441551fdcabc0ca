#pragma once

#include <cstdint>
#include <hotforge/cpu/source.hpp>
#include <hotforge/declaration.hpp>
#include <hotforge/detail/graph/outline.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "host_graph.hpp"

namespace hotforge::cpu::detail {

/// All that a compile reads, apart from the options. Nothing in it is code of the host's to call, so another process
/// can take it. It borrows `code` and `host`.
struct Request {
  enum class Kind : std::uint8_t {
    kKernel,   // It is a kernel that a driver built, and `host` has its code.
    kModule,   // `code` is the user's IR, which defines `function`.
    kEmitted,  // `code` is the bitcode of what a callback wrote, and has its adapter already.
    kLoop,  // `host` has the body of the interpreter `function`. `code` is a RegionProfile, or empty for the stepper.
  };

  /// Says which folded loads get a guard.
  enum class Guarding : std::uint8_t {
    kWhatMayBeWritten,
    kAll,
    kAllAndCount,  // Each guard also counts down `Options::guards_until_exit`.
    kNever,        // Code for a GPU cannot leave, so what may be written is not folded.
  };

  /// What the key says of one parameter.
  struct Argument {
    bool is_constant = false;  // It is a `Const`, and has not been widened.
    bool is_graph = false;
    std::optional<std::uint64_t> scalar;                 // These are the bits of a constant number.
    std::vector<hotforge::detail::HotCell> hot_cells{};  // With none, every path counts as hot.
  };

  [[nodiscard]] bool is_kernel() const { return kind == Kind::kKernel; }
  [[nodiscard]] bool may_guard() const { return guarding != Guarding::kNever; }

  Kind kind = Kind::kKernel;
  std::string_view code;
  std::string function;
  const HostGraph* host = nullptr;
  Declaration declaration;
  std::vector<Argument> arguments;
  std::vector<SlotValue> slots;  // These are a kernel's constants. Their facts have ranks in place of addresses.
  bool has_callable = false;
  // It is false once the process has too much code that is never unloaded, and then only code that must is added.
  bool may_add_permanent_code = true;
  // The compiler's process may see more of the processor than the host does, as when the host runs under Valgrind.
  std::vector<std::string> absent_features;
  Guarding guarding = Guarding::kWhatMayBeWritten;
  bool may_sample = false;    // If the code does not fit its budget, it may find out which paths run.
  bool is_cut_short = false;  // The outlines of the `Stable` arguments have not fitted theirs.
};

}  // namespace hotforge::cpu::detail
