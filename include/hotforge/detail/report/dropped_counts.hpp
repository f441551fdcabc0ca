#pragma once

#include <cstddef>
#include <cstdint>
#include <hotforge/stats.hpp>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace hotforge::detail {

/// Keeps, by name, the counts of the programs that are gone. A host may make names without end, so of those that no
/// living program has, it keeps only the latest. It is used under the cache's lock.
class DroppedCounts {
 public:
  void NoteDefined(const std::string& name) {
    Namesakes& namesakes = by_name_[name];
    if (namesakes.living++ == 0) unused_.erase(namesakes.unused_since);
  }

  void NoteDropped(const std::string& name, const Stats& counts) {
    const auto listed = by_name_.find(name);
    Namesakes& namesakes = listed->second;
    namesakes.dropped += counts;
    if (--namesakes.living > 0) return;
    unused_.emplace(namesakes.unused_since = ++drops_, listed);
    if (unused_.size() > kMostUnusedNames) by_name_.erase(unused_.extract(unused_.begin()).mapped());
  }

  void FillIn(std::vector<ProgramStats>& rows) const {
    std::set<std::string_view> seen;
    for (ProgramStats& row : rows) {
      if (seen.insert(row.name).second) row.dropped = by_name_.at(row.name).dropped;
    }
  }

 private:
  static constexpr std::size_t kMostUnusedNames = 1024;

  /// All the programs that have had one name.
  struct Namesakes {
    std::size_t living = 0;
    std::uint64_t unused_since = 0;
    Stats dropped;
  };

  std::map<std::string, Namesakes> by_name_;
  std::map<std::uint64_t, std::map<std::string, Namesakes>::iterator> unused_;
  std::uint64_t drops_ = 0;
};

}  // namespace hotforge::detail
