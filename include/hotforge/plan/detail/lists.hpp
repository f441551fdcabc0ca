#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <numeric>
#include <utility>
#include <vector>

// Helpers for lists of indices, which is how the planner refers to steps and buffers.
namespace hotforge::plan::detail {

using List = std::vector<std::size_t>;
using Lists = std::vector<List>;

/// Returns, for each number below `size`, the indices of the lists that contain it.
inline Lists Inverted(const Lists& lists, std::size_t size) {
  Lists inverse(size);
  for (std::size_t i = 0; i < lists.size(); ++i) {
    for (const std::size_t member : lists[i]) inverse[member].push_back(i);
  }
  return inverse;
}

inline List NumbersBelow(std::size_t count) {
  List numbers(count);
  std::iota(numbers.begin(), numbers.end(), std::size_t{0});
  return numbers;
}

/// Sorts `list` and removes its duplicates.
inline void KeepDistinct(List& list) {
  std::ranges::sort(list);
  list.erase(std::unique(list.begin(), list.end()), list.end());
}

/// Sorts by `key`, and puts the lower number first in a tie.
template <std::invocable<std::size_t> Key>
void SortBy(List& list, const Key& key) {
  std::ranges::sort(list, {}, [&key](std::size_t number) { return std::pair(key(number), number); });
}

}  // namespace hotforge::plan::detail
