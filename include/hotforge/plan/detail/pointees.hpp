#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <set>
#include <unordered_map>
#include <utility>
#include <vector>

namespace hotforge::plan::detail {

/// Describes a step's access to the bytes from `begin` up to `end` of one buffer, which is given by its index in the
/// Graph. It is a plain value that the Graph makes from an `Access` when it checks it.
struct Use {
  std::size_t buffer = 0;
  std::size_t begin = 0;
  std::size_t end = 0;
  bool reads = false;
  bool writes = false;

  [[nodiscard]] bool Overlaps(const Use& other) const { return begin < other.end && other.begin < end; }
};

/// Tracks which buffers' addresses are stored in other buffers, as tuple and copy steps are declared. A step that reads
/// a stored address can reach the buffer that it points to, so that buffer must be ready before the step and stay alive
/// through it. Only the thread that builds the plan uses it.
class Pointees {
 public:
  static constexpr auto kAddressBytes = static_cast<std::int64_t>(sizeof(void*));

  /// Pairs the offset at which an address is stored with the use of the buffer that it points to. The offset is from
  /// the start of some range, and is negative if the range covers only the address's last bytes.
  using StoredAddress = std::pair<std::int64_t, Use>;

  /// Returns the addresses that are stored wholly or partly in `range`, with offsets from its start.
  [[nodiscard]] std::vector<StoredAddress> StoredIn(const Use& range) const {
    std::vector<StoredAddress> found;
    const auto table = stored_.find(range.buffer);
    if (table == stored_.end() || range.begin == range.end) return found;
    const auto last = table->second.lower_bound(EndOf(range));
    for (auto address = table->second.upper_bound(BeginOf(range) - kAddressBytes); address != last; ++address) {
      found.emplace_back(address->first - BeginOf(range), address->second);
    }
    return found;
  }

  /// Records that `range` now holds `addresses`, at offsets from its start.
  void Store(const Use& range, const std::vector<StoredAddress>& addresses) {
    for (const auto& [offset, element] : addresses)
      stored_[range.buffer].insert_or_assign(BeginOf(range) + offset, element);
  }

  /// Forgets the addresses that `use` overwrites completely. A use that also reads may leave them in place.
  void Overwrite(const Use& use) {
    const auto table = stored_.find(use.buffer);
    if (table == stored_.end() || !use.writes || use.reads || EndOf(use) - BeginOf(use) < kAddressBytes) return;
    table->second.erase(table->second.lower_bound(BeginOf(use)), table->second.upper_bound(EndOf(use) - kAddressBytes));
  }

  /// Appends to `uses` everything that is reachable through the addresses that they read, directly or through further
  /// stored addresses.
  void Follow(std::vector<Use>& uses) const {
    std::set<std::pair<std::size_t, std::int64_t>> followed;
    for (std::size_t i = 0; i < uses.size(); ++i) {
      const Use use = uses[i];
      if (!use.reads) continue;
      for (const auto& [offset, element] : StoredIn(use)) {
        if (followed.emplace(use.buffer, BeginOf(use) + offset).second) uses.push_back(element);
      }
    }
  }

 private:
  static std::int64_t BeginOf(const Use& use) { return static_cast<std::int64_t>(use.begin); }
  static std::int64_t EndOf(const Use& use) { return static_cast<std::int64_t>(use.end); }

  // Maps a buffer's index, and then an offset in it, to what the address stored there points to.
  std::unordered_map<std::size_t, std::map<std::int64_t, Use>> stored_;
};

}  // namespace hotforge::plan::detail
