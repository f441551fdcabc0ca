#include "site_graph.hpp"

#include <llvm/ADT/SetVector.h>

namespace hotforge::cpu::detail::regions {
namespace {

constexpr std::size_t kMostSitesOfALoop = 100;

/// Returns the other sites of the loop that starts at `header`, or none unless that is an inner loop without calls.
llvm::SetVector<std::uint32_t> InnerLoopAt(std::uint32_t header, const std::vector<SiteCopy>& sites) {
  std::uint64_t last = 0;
  for (const SiteCopy& site : sites) last = site.successors.contains(header) ? std::max(last, site.pc) : last;
  llvm::SetVector<std::uint32_t> members;
  members.insert(header);
  bool is_closed = false;
  for (std::size_t i = 0; i < members.size(); ++i) {
    for (const auto& [next, count] : sites[members[i]].successors) {
      is_closed |= next == header;
      if (sites[next].pc <= sites[header].pc || sites[next].pc > last) continue;
      if (sites[next].is_entry || members.size() > kMostSitesOfALoop) return {};
      members.insert(next);
    }
  }
  members.remove(header);
  return is_closed ? members : llvm::SetVector<std::uint32_t>();
}

void CopyFirstRound(std::uint32_t header, std::vector<SiteCopy>& sites) {
  const llvm::SetVector<std::uint32_t> members = InnerLoopAt(header, sites);
  std::map<std::uint32_t, std::uint32_t> copies;
  for (std::uint32_t site = 0; site < sites.size() && !members.empty(); ++site) {
    if (site == header || members.contains(site)) continue;
    for (const auto& [next, count] : std::exchange(sites[site].successors, {})) {
      if (members.contains(next) && copies.try_emplace(next, sites.size()).second)
        sites.push_back(SiteCopy(sites[next]));
      sites[site].successors[members.contains(next) ? copies[next] : next] = count;
    }
  }
}

}  // namespace

std::vector<SiteCopy> WithSingleEntryLoops(const RegionProfile& profile) {
  std::vector<SiteCopy> sites;
  for (const SiteProfile& site : profile.sites) {
    sites.push_back({site, static_cast<std::uint32_t>(sites.size())});
    std::erase_if(sites.back().successors, [&](const auto& next) { return next.first >= profile.sites.size(); });
  }
  for (std::uint32_t site = 0; site < profile.sites.size(); ++site) {
    if (sites[site].is_entry) CopyFirstRound(site, sites);
  }
  return sites;
}

}  // namespace hotforge::cpu::detail::regions
