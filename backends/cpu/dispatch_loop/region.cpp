#include "region.hpp"

#include <boost/container_hash/hash.hpp>

namespace hotforge::cpu::detail {

Region::Region(RegionProfile given, const void* resume, bool is_stored)
    : profile_(std::move(given)), is_stored_(is_stored), addresses_(sites().size()) {
  profile = wire::Encode(profile_);
  // The stepper has the key 0.
  key_ = static_cast<std::uint32_t>(boost::hash_range(profile.begin(), profile.end())) | 1U;
  imports = {{kResumeName, resume}, {kRegionName, this}, {kSitesName, addresses_.data()}};
  for (std::uint32_t site = 0; site < sites().size(); ++site)
    is_stored ? unplaced_[sites()[site].run].push_back(site) : addresses_[site].store(sites()[site].pc);
  constexpr std::int32_t kTriesForARun = 8;
  tries_left_.Set(kTriesForARun * static_cast<std::int32_t>(unplaced_.size()));
}

bool Region::MayTryPlacing() const { return tries_left_.TakeOne(); }

std::size_t Region::Fit(const SiteProfile& site, std::uintptr_t pc, hotforge::detail::LiveMemory& memory) const {
  std::size_t fetches = 0;
  const auto fits = [&](const SiteProfile& other) {
    return std::ranges::all_of(other.probes, [&](const auto& listed) {
      const SiteProfile::Probe& probe = listed.second;
      const std::uintptr_t address = pc + (other.pc - site.pc) + static_cast<std::uintptr_t>(probe.offset);
      fetches += probe.size != 0 ? 1U : 0U;
      return probe.size == 0 || (probe.size <= sizeof probe.bits && memory.Read(address, probe.size) == probe.bits);
    });
  };
  const auto fits_by_number = [&](std::uint32_t other) { return fits(sites()[other]); };
  return fits(site) && std::ranges::all_of(unplaced_.at(site.run), fits_by_number) ? fetches : 0;
}

bool Region::PlaceRun(Place place, std::optional<std::uint32_t> after, hotforge::detail::LiveMemory& memory) {
  const SiteProfile* best = nullptr;
  std::size_t most = 0;
  for (std::uint32_t number = 0; number < sites().size(); ++number) {
    const SiteProfile& site = sites()[number];
    if (PlaceOf(number) == place) return false;
    if (site.marker != place.marker || !unplaced_.contains(site.run)) continue;
    if (after && !sites()[*after].successors.contains(number)) continue;
    if (const std::size_t fetches = Fit(site, place.pc, memory); fetches > most) most = fetches, best = &site;
  }
  if (best == nullptr) return false;
  for (const std::uint32_t number : unplaced_[best->run])
    addresses_[number] = place.pc + (sites()[number].pc - best->pc);
  unplaced_.erase(best->run);
  if (unplaced_.empty()) tries_left_.Set(0);
  return true;
}

}  // namespace hotforge::cpu::detail
