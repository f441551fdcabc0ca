#pragma once

#include <map>
#include <optional>
#include <set>
#include <span>
#include <vector>

#include "exchange/region_profile.hpp"
#include "place.hpp"

namespace hotforge::cpu::detail {

/// What the stepper saw of one run of a site, or of a part of that. It borrows its lists.
struct Step {
  /// The first is its block. The second is empty if the value must not be folded.
  using Probe = std::pair<std::uint32_t, std::optional<SiteProfile::Probe>>;

  Place place;
  std::span<const std::uint32_t> blocks;
  std::span<const Probe> probes;
  std::optional<Place> next;
};

/// Adds up all that one interpreter's guests have been seen to do, and chooses the sites for each region. One thread
/// may use it at a time.
class GuestProfile {
 public:
  void Add(const Step& step);

  /// Returns the sites that have been hot since the last call, and those that they lead to. It returns none if regions
  /// have been made of all that they do.
  std::vector<SiteProfile> TakeHotSites();

  /// Notes that the code of earlier regions is gone.
  void ForgetRegions();

 private:
  struct Site {
    std::map<std::uint32_t, std::uint32_t> counts;
    std::map<std::uint32_t, SiteProfile::Probe> probes;
    std::map<Place, std::uint32_t> successors;
    std::set<std::uint32_t> varying;  // These probes are not worth folding.
    std::uint32_t steps = 0;
    std::uint32_t recent_steps = 0;
    std::uint8_t rewrites = 0;
    bool has_news = true;  // No region has all of the above.
  };

  static void AddProbes(std::span<const Step::Probe> probes, Site& site);
  [[nodiscard]] std::vector<Place> ChooseSites() const;

  std::map<Place, Site> sites_;
};

}  // namespace hotforge::cpu::detail
