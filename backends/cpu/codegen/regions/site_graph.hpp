#pragma once

#include <vector>

#include "exchange/region_profile.hpp"

namespace hotforge::cpu::detail::regions {

/// A site of a profile, or a further copy of one. It is a plain value.
struct SiteCopy : SiteProfile {
  std::uint32_t origin;  // This is its number in the profile, by which the runtime knows it.
};

/// Returns a profile's sites, and after those the copies that give each inner loop of the guest's a single way in.
///
/// A loop's first instruction is often two sites, since the jump back has a marker of its own. The loop then has
/// several ways in, and LLVM would not take it for a loop. So its first round gets copies of the sites.
std::vector<SiteCopy> WithSingleEntryLoops(const RegionProfile& profile);

}  // namespace hotforge::cpu::detail::regions
