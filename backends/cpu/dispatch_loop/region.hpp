#pragma once

#include <atomic>
#include <hotforge/detail/host/live_memory.hpp>
#include <vector>

#include "allowance.hpp"
#include "backend/unit.hpp"
#include "exchange/region_profile.hpp"
#include "place.hpp"

namespace hotforge::cpu::detail {

/// What the runtime keeps of one region: its profile, and where its sites are in this process. Its code keeps it alive.
///
/// A region that was stored knows no addresses at first. Each run of its sites is *placed* when the guest is seen at
/// the same bytes. A wrong address only costs time. Any thread may read a Region, and one at a time may place runs.
class Region : public LoopPart {
 public:
  /// `resume` is the function that its exits call.
  Region(RegionProfile given, const void* resume, bool is_stored);

  [[nodiscard]] std::uint32_t key() const { return key_; }
  [[nodiscard]] bool is_stored() const { return is_stored_; }
  [[nodiscard]] const std::vector<SiteProfile>& sites() const { return profile_.sites; }
  /// The address is 0 if the site has not been placed.
  [[nodiscard]] Place PlaceOf(std::uint32_t site) const {
    return {addresses_[site].load(std::memory_order_relaxed), sites()[site].marker};
  }

  /// Says whether to try `PlaceRun` after an exit. It is true only a few times for each run that has no address.
  bool MayTryPlacing() const;
  /// Places the longest run that fits the guest's code at `place`, and returns whether there was one. With `after`,
  /// only the successors of that site are tried.
  bool PlaceRun(Place place, std::optional<std::uint32_t> after, hotforge::detail::LiveMemory& memory);

 private:
  /// Returns how many fetches of the site's run fit, if that site is at `pc`, or 0 unless all do.
  std::size_t Fit(const SiteProfile& site, std::uintptr_t pc, hotforge::detail::LiveMemory& memory) const;

  const RegionProfile profile_;
  const bool is_stored_;
  std::uint32_t key_;
  std::vector<std::atomic<std::uintptr_t>> addresses_;
  std::map<std::uint32_t, std::vector<std::uint32_t>> unplaced_;  // It has the sites of each such run.
  mutable Allowance tries_left_;
};

}  // namespace hotforge::cpu::detail
