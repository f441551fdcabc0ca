#include "guest_profile.hpp"

#include <algorithm>
#include <hotforge/detail/base/stable_sort.hpp>

namespace hotforge::cpu::detail {
namespace {

constexpr std::size_t kMostRememberedSites = 16'384;
constexpr std::size_t kMostSuccessors = 16;
constexpr std::uint8_t kRewritesOfVaryingCode = 3;
constexpr std::uint32_t kStepsWorthCompiling = 2;
constexpr std::uint32_t kNewStepsWorthARegion = 32;
// These two are in bytes.
constexpr std::uintptr_t kLongestInstruction = 32;
constexpr std::uintptr_t kLongestSkip = 1024;

/// A region can be entered at a loop's start, at a call's target, after a return, and wherever the guest starts. Any
/// other way in would only hinder LLVM.
void MarkEntries(std::vector<SiteProfile>& sites) {
  std::vector<bool> is_reached(sites.size());
  for (const SiteProfile& site : sites) {
    for (const auto& [next, count] : site.successors) {
      is_reached[next] = true;
      sites[next].is_entry |= sites[next].pc - site.pc - 1 >= kLongestSkip;
    }
  }
  for (std::size_t i = 0; i < sites.size(); ++i) sites[i].is_entry |= !is_reached[i];
}

void NumberRuns(std::vector<SiteProfile>& sites, const std::map<Place, std::uint32_t>& numbers) {
  std::set<std::uintptr_t> stepped_to;
  for (const SiteProfile& site : sites) {
    for (const auto& [next, count] : site.successors) {
      if (sites[next].pc - site.pc - 1 < kLongestInstruction) stepped_to.insert(sites[next].pc);
    }
  }
  std::uint32_t run = 0;
  for (std::uintptr_t last = 0; const auto& [place, number] : numbers) {
    run += std::exchange(last, place.pc) == place.pc || stepped_to.contains(place.pc) ? 0U : 1U;
    sites[number].run = run;
  }
}

}  // namespace

void GuestProfile::Add(const Step& step) {
  if (sites_.size() > kMostRememberedSites) sites_.clear();
  Site& site = sites_[step.place];
  AddProbes(step.probes, site);
  for (const std::uint32_t block : step.blocks) site.has_news |= site.counts[block]++ == 0;
  if (step.next && (site.successors.size() < kMostSuccessors || site.successors.contains(*step.next)))
    site.has_news |= site.successors[*step.next]++ == 0;
  ++site.steps;
  ++site.recent_steps;
}

/// Other bytes at a site mean that its code has been patched or replaced, so what was known of it is dropped. Bytes
/// that keep changing, such as a counter in the code, are data.
void GuestProfile::AddProbes(std::span<const Step::Probe> probes, Site& site) {
  const auto differs = [&site](const Step::Probe& probe) {
    const auto listed = site.probes.find(probe.first);
    return listed != site.probes.end() && listed->second != probe.second;
  };
  const auto is_rewritten = [&](const Step::Probe& probe) {
    return probe.second && probe.second->size != 0 && differs(probe) && site.probes.at(probe.first).size != 0 &&
           site.probes.at(probe.first).offset == probe.second->offset;
  };
  if (site.rewrites < kRewritesOfVaryingCode && std::ranges::any_of(probes, is_rewritten)) {
    const auto rewrites = static_cast<std::uint8_t>(site.rewrites + 1);
    (site = {}).rewrites = rewrites;
  }
  for (const Step::Probe& probe : probes) {
    if (differs(probe)) {
      site.probes.erase(probe.first);
      site.varying.insert(probe.first);
      site.has_news = true;
    }
    if (!probe.second) {
      site.varying.insert(probe.first);
    } else if (!site.varying.contains(probe.first)) {
      site.probes.try_emplace(probe.first, *probe.second);
    }
  }
}

std::vector<Place> GuestProfile::ChooseSites() const {
  std::vector<Place> chosen;
  for (const auto& [place, site] : sites_) {
    if (site.recent_steps != 0 && site.steps >= kStepsWorthCompiling) chosen.push_back(place);
  }
  hotforge::detail::StableSortBy(chosen, [this](Place place) { return sites_.at(place).recent_steps; }, std::greater());
  std::set<Place> seen(chosen.begin(), chosen.end());
  for (std::size_t i = 0; i < chosen.size() && chosen.size() < RegionProfile::kMostSites; ++i) {
    for (const auto& [next, count] : sites_.at(chosen[i]).successors) {
      const auto site = sites_.find(next);
      if (site != sites_.end() && site->second.steps >= kStepsWorthCompiling && seen.insert(next).second)
        chosen.push_back(next);
    }
  }
  chosen.resize(std::min(chosen.size(), RegionProfile::kMostSites));
  return chosen;
}

std::vector<SiteProfile> GuestProfile::TakeHotSites() {
  const std::vector<Place> chosen = ChooseSites();
  std::map<Place, std::uint32_t> numbers;
  std::uint64_t new_steps = 0;
  for (const Place place : chosen) {
    numbers.try_emplace(place, numbers.size());
    new_steps += sites_[place].has_news ? sites_[place].recent_steps : 0;
  }
  for (auto& [place, site] : sites_) site.recent_steps = 0;
  if (new_steps < kNewStepsWorthARegion) return {};

  std::vector<SiteProfile> sites;
  for (const Place place : chosen) {
    Site& site = sites_[place];
    site.has_news = false;
    sites.push_back({.pc = place.pc, .marker = place.marker, .counts = site.counts, .probes = site.probes});
    for (const auto& [next, count] : site.successors) {
      if (numbers.contains(next)) sites.back().successors[numbers[next]] = count;
    }
  }
  MarkEntries(sites);
  NumberRuns(sites, numbers);
  return sites;
}

void GuestProfile::ForgetRegions() {
  for (auto& [place, site] : sites_) site.has_news = true;
}

}  // namespace hotforge::cpu::detail
