#pragma once

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "lowered.hpp"
#include "toolchain.hpp"
#include "wrapper.hpp"

namespace hotforge::cuda::detail {

using RunNvrtc = absl::FunctionRef<NvrtcOutput(NvrtcInput)>;

/// Says where the wrapper's macros and `hotforge::argN` go.
enum class Layout : std::uint8_t {
  kAfterIncludes,  // Both follow the source's first directives, which are precompiled.
  kMacrosFirst,    // The macros go before those, for a kernel that is in a header.
  kAllFirst,       // Both do, for a header that uses the constants. Nothing is precompiled.
  kNoWrapper,
};

/// What an earlier compile of the same source has shown. It is a plain value.
struct Hint {
  Layout layout = Layout::kAfterIncludes;
  bool has_attributes = false;
  // These two are set if no constant can change them.
  std::optional<KernelAttributes> attributes{};
  std::optional<std::set<std::size_t>> restricted{};
  std::string why_no_wrapper{};
};

/// Runs NVRTC for one compile, as often as that takes. It borrows what it is given, and only the compiling thread uses
/// it.
class Attempts {
 public:
  /// `flags` has the architecture too.
  Attempts(const Nvrtc& nvrtc, const std::vector<std::string>& flags, const Lowered& unit, const HeaderSet& headers,
           RunNvrtc run);

  /// Compiles the source with no wrapper. Its errors are the ones for the user.
  const NvrtcOutput& AsItIs();
  /// Does that with no `hotforge::argN`. If it works, then the constants change nothing in the source.
  NvrtcOutput WithoutConstants();
  /// Goes on from the way that `hint` names, and leaves it at the one that worked.
  NvrtcOutput WithWrapper(Hint& hint);

 private:
  absl::StatusOr<KernelAttributes> Attributes(Hint& hint, bool may_be_shared);
  std::set<std::size_t> Restricted(Hint& hint);
  NvrtcOutput RunWrapper(Hint& hint, const std::optional<KernelAttributes>& attributes);
  NvrtcOutput Run(Layout layout, const std::string& macros, const std::string& constants, const std::string& ending,
                  const std::string& kernel);
  NvrtcOutput Run(NvrtcInput input);

  const std::vector<std::string>& flags_;
  const Lowered& unit_;
  const HeaderSet& headers_;
  RunNvrtc run_;
  std::string includes_;
  bool precompiles_;
  std::optional<NvrtcOutput> as_it_is_;
  std::optional<std::set<std::size_t>> restricted_;
  absl::Status interruption_;  // It is an error that is not the source's fault. No run follows it.
};

}  // namespace hotforge::cuda::detail
