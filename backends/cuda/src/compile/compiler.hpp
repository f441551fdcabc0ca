#pragma once

#include <absl/status/statusor.h>

#include <atomic>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "lowered.hpp"
#include "precompiled_headers.hpp"
#include "toolchain.hpp"
#include "wrapper.hpp"

namespace hotforge::cuda::detail {

/// Compiles C++ for one backend, and remembers what makes its later compiles quicker. It is thread-safe.
///
/// Nothing here parses C++, so it learns what a source allows by trying. It starts with the quickest way to give a
/// kernel its constants, and ends with the source as it is. Each way gives right code if it compiles at all.
class Compiler {
 public:
  Compiler(Toolchain chosen, std::vector<std::string> own_flags)
      : toolchain(std::move(chosen)), flags(std::move(own_flags)) {}

  [[nodiscard]] absl::StatusOr<HeaderSet> HeadersOf(const Lowered& unit) const;
  absl::StatusOr<Compiled> Compile(const Lowered& unit, const HeaderSet& headers, const std::atomic<bool>& given_up);

  const Toolchain toolchain;
  const std::vector<std::string> flags;

 private:
  class Attempts;

  /// Says where the wrapper's macros and `hotforge::argN` go.
  enum class Layout : std::uint8_t {
    kAfterIncludes,  // Both follow the source's first directives, which are precompiled.
    kMacrosFirst,    // The macros go before those, for a kernel that is in a header.
    kAllFirst,       // Both do, for a header that uses the constants. Nothing is precompiled.
    kNoWrapper,
  };

  /// What an earlier compile of the same source has shown.
  struct Hint {
    Layout layout = Layout::kAfterIncludes;
    bool has_attributes = false;
    std::optional<KernelAttributes> attributes{};  // It is set if no constant can change them.
    std::string why_no_wrapper{};
  };

  PrecompiledHeaders precompiled_;
  std::map<std::string, Hint> hints_;  // `CompilesMutex` guards it.
};

}  // namespace hotforge::cuda::detail
