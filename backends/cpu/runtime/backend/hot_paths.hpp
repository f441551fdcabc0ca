#pragma once

#include <atomic>
#include <cstdint>
#include <hotforge/cpu/source.hpp>
#include <hotforge/detail/graph/outline.hpp>
#include <hotforge/specialization.hpp>
#include <memory>
#include <span>
#include <vector>

#include "read_counts.hpp"

namespace hotforge::cpu::detail {

/// This backend's RunProfile: what the paths that run read of a kernel's constants. Only `adapter` ever changes.
struct HotPaths {
  /// Returns the profile of a key that is being rebuilt, or null.
  static HotPaths* Of(const Specialization& spec) {
    return static_cast<HotPaths*>(hotforge::detail::KeyAccess::ProfileOf(spec));
  }

  std::vector<std::vector<hotforge::detail::HotCell>> cells;  // Each `Const` parameter has its own.
  std::vector<std::uint64_t> addresses;      // These are for `Stable` objects, whose nodes are not known yet.
  std::atomic<void (*)()> adapter{nullptr};  // It is set when the rebuilt code has been loaded.
};

/// The root of a span is a local variable of each call, which has the address of the elements and then their count.
inline bool HasLocalRoot(const Specialization& spec, std::size_t parameter) {
  return spec.declaration().parameters[parameter].type.form == ValueType::Form::kSequence;
}

/// Picks the places that were read first, until `most` of those have been read more than once. A path to a hot place is
/// read before that place is, however seldom it runs, so it is picked too. This returns null if the pick misses over a
/// tenth of the reads, since a rebuild would then gain little.
///
/// `roots` has what a call got for each parameter, and that call must not have ended.
std::shared_ptr<HotPaths> FindHotPaths(std::span<const ReadCount> reads, const KernelSource& kernel,
                                       const Specialization& spec, std::span<const std::uintptr_t> roots,
                                       std::size_t most);

}  // namespace hotforge::cpu::detail
