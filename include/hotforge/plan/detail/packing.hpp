#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <hotforge/plan/detail/lists.hpp>
#include <iterator>
#include <map>
#include <optional>
#include <set>
#include <utility>
#include <vector>

// Assigns each temporary an offset in one arena, so that no two which are alive at the same time overlap. Everything
// here is local to the thread that builds the plan.
namespace hotforge::plan::detail {

/// Describes a temporary to be placed. It is alive from `first_step` up to, and not including, `end_step`.
struct Block {
  std::size_t bytes;  // Must not be zero.
  std::size_t alignment;
  std::size_t first_step;
  std::size_t end_step;
};

/// Holds an offset for each block, and the size of the arena that they need.
struct Packing {
  List offsets;
  std::size_t bytes = 0;
};

constexpr std::size_t AlignUp(std::size_t offset, std::size_t alignment) {
  return (offset + alignment - 1) & ~(alignment - 1);
}

/// Simulates a best-fit allocator over an arena of unlimited size, so an allocation never fails. Adjacent free ranges
/// are always merged.
class FreeRanges {
 public:
  FreeRanges() { Free(0, SIZE_MAX); }

  /// Returns an offset in the smallest free range of at least the block's size. If alignment keeps the block from
  /// fitting there, it uses the smallest range that is large enough for any padding.
  std::size_t Allocate(const Block& block) {
    auto fit = by_size_.lower_bound({block.bytes, 0});
    if (AlignUp(fit->second, block.alignment) - fit->second > fit->first - block.bytes) {
      fit = by_size_.lower_bound({block.bytes + block.alignment - 1, 0});
    }
    const std::size_t begin = fit->second;
    const std::size_t end = Remove(ends_.find(begin)).second;
    const std::size_t offset = AlignUp(begin, block.alignment);
    Free(begin, offset);
    Free(offset + block.bytes, end);
    return offset;
  }

  void Free(std::size_t begin, std::size_t end) {
    if (begin == end) return;
    if (const auto next = ends_.find(end); next != ends_.end()) end = Remove(next).second;
    if (const auto next = ends_.lower_bound(begin); next != ends_.begin() && std::prev(next)->second == begin) {
      begin = Remove(std::prev(next)).first;
    }
    ends_.emplace(begin, end);
    by_size_.emplace(end - begin, begin);
  }

 private:
  std::pair<std::size_t, std::size_t> Remove(std::map<std::size_t, std::size_t>::iterator gap) {
    const auto [begin, end] = *gap;
    by_size_.erase({end - begin, begin});
    ends_.erase(gap);
    return {begin, end};
  }

  std::map<std::size_t, std::size_t> ends_;                // Maps each free range's start to its end.
  std::set<std::pair<std::size_t, std::size_t>> by_size_;  // Each free range's size and start.
};

/// Places the blocks as a best-fit allocator would at run time. `by_start` lists them in order of their first steps. It
/// takes O(n log n) time however many are alive together.
inline Packing PackBestFit(const std::vector<Block>& blocks, const List& by_start) {
  Packing packing{List(blocks.size())};
  FreeRanges free_ranges;
  std::multimap<std::size_t, std::size_t> alive;  // Maps an end step to its block.
  for (const std::size_t i : by_start) {
    for (; !alive.empty() && alive.begin()->first <= blocks[i].first_step; alive.erase(alive.begin())) {
      const std::size_t dead = alive.begin()->second;
      free_ranges.Free(packing.offsets[dead], packing.offsets[dead] + blocks[dead].bytes);
    }
    packing.offsets[i] = free_ranges.Allocate(blocks[i]);
    packing.bytes = std::max(packing.bytes, packing.offsets[i] + blocks[i].bytes);
    alive.emplace(blocks[i].end_step, i);
  }
  return packing;
}

/// Lists, for each block, the others that are alive at the same time. Returns nothing if there are so many such pairs
/// that the work would not be linear in the number of blocks.
inline std::optional<Lists> FindConflicts(const std::vector<Block>& blocks, const List& by_start) {
  constexpr std::size_t kMostPairsPerBlock = 128;
  Lists conflicts(blocks.size());
  List alive;
  std::size_t pairs = 0;
  for (const std::size_t i : by_start) {
    std::erase_if(alive, [&](std::size_t other) { return blocks[other].end_step <= blocks[i].first_step; });
    pairs += alive.size();
    if (pairs > kMostPairsPerBlock * blocks.size()) return std::nullopt;
    conflicts[i] = alive;
    for (const std::size_t other : alive) conflicts[other].push_back(i);
    alive.push_back(i);
  }
  return conflicts;
}

/// Places the blocks in `order`, each at the lowest offset that avoids the conflicting blocks placed before it.
inline Packing PackFirstFit(const std::vector<Block>& blocks, const Lists& conflicts, const List& order) {
  Packing packing{List(blocks.size(), SIZE_MAX)};
  std::vector<std::pair<std::size_t, std::size_t>> taken;
  for (const std::size_t i : order) {
    taken.clear();
    for (const std::size_t other : conflicts[i]) {
      const std::size_t begin = packing.offsets[other];
      if (begin != SIZE_MAX) taken.emplace_back(begin, begin + blocks[other].bytes);
    }
    std::ranges::sort(taken);
    std::size_t offset = 0;
    for (const auto& [begin, end] : taken) {
      if (offset + blocks[i].bytes <= begin) break;
      offset = std::max(offset, AlignUp(end, blocks[i].alignment));
    }
    packing.offsets[i] = offset;
    packing.bytes = std::max(packing.bytes, offset + blocks[i].bytes);
  }
  return packing;
}

/// Tries several packings and returns the smallest. `peak_bytes` is the most that is alive at once, which no packing
/// can beat, so the search stops if it gets there.
inline Packing Pack(const std::vector<Block>& blocks, std::size_t peak_bytes) {
  constexpr int kRounds = 4;
  List order = NumbersBelow(blocks.size());
  SortBy(order, [&](std::size_t i) { return blocks[i].first_step; });
  Packing best = PackBestFit(blocks, order);
  const std::optional<Lists> conflicts = best.bytes > peak_bytes ? FindConflicts(blocks, order) : std::nullopt;
  SortBy(order, [&](std::size_t i) { return std::pair(~blocks[i].bytes, blocks[i].first_step); });
  // The first round places the largest blocks first. Each later round starts with the blocks that ended above
  // `peak_bytes` in the round before.
  for (int round = 0; conflicts && round < kRounds && best.bytes > peak_bytes; ++round) {
    Packing packing = PackFirstFit(blocks, *conflicts, order);
    List rank(order.size());
    for (std::size_t i = 0; i < order.size(); ++i) rank[order[i]] = i;
    SortBy(order,
           [&](std::size_t i) { return std::pair(packing.offsets[i] + blocks[i].bytes <= peak_bytes, rank[i]); });
    if (packing.bytes < best.bytes) best = std::move(packing);
  }
  return best;
}

}  // namespace hotforge::plan::detail
