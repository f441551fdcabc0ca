#include "stored_regions.hpp"

namespace hotforge::cpu::detail {

StoredRegions::StoredRegions(Store& store, Fields stepper, std::string name)
    : store_(store), identity_(std::move(stepper)), name_(std::move(name)) {
  identity_.emplace("regions", "1");
}

std::vector<std::string> StoredRegions::ReadEncoded() const {
  std::vector<std::string> items;
  const Store::Lookup found = store_.Get(identity_);
  return found.record && wire::Decode(found.record->artifact, items) ? items : std::vector<std::string>();
}

std::vector<RegionProfile> StoredRegions::Read() const {
  std::vector<RegionProfile> profiles;
  for (const std::string& item : ReadEncoded()) {
    RegionProfile profile;
    if (wire::Decode(item, profile) && profile.sites.size() <= RegionProfile::kMostSites)
      profiles.push_back(std::move(profile));
  }
  return profiles;
}

void StoredRegions::Add(const std::string& encoded_profile) const {
  constexpr std::size_t kMostProfiles = 32;
  constexpr std::size_t kMostBytes = 1 << 20;
  std::vector<std::string> items{encoded_profile};
  std::size_t bytes = encoded_profile.size();
  for (std::string& earlier : ReadEncoded()) {
    if (earlier == encoded_profile) return;
    bytes += earlier.size();
    if (items.size() < kMostProfiles && bytes <= kMostBytes) items.push_back(std::move(earlier));
  }
  store_.Put({identity_, wire::Encode(items), name_, "regions of " + name_}).IgnoreError();
}

}  // namespace hotforge::cpu::detail
