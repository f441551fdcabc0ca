#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <functional>
#include <numeric>
#include <ranges>
#include <utility>
#include <vector>

namespace hotforge::detail {

/// Sorts by `key`, and keeps the order of items whose keys are equal. It stands in for `std::stable_sort`, for which
/// Clang warns of a deprecated call inside libstdc++ 12.
template <std::ranges::random_access_range Items, std::invocable<std::ranges::range_reference_t<Items>> Key,
          std::copyable Order = std::less<>>
void StableSortBy(Items& items, const Key& key, Order is_before = {}) {
  std::vector<std::size_t> order(items.size());
  std::iota(order.begin(), order.end(), std::size_t{0});
  std::sort(order.begin(), order.end(), [&](std::size_t a, std::size_t b) {
    return key(items[a]) != key(items[b]) ? is_before(key(items[a]), key(items[b])) : a < b;
  });
  Items sorted;
  sorted.reserve(items.size());
  for (const std::size_t i : order) sorted.push_back(std::move(items[i]));
  items = std::move(sorted);
}

}  // namespace hotforge::detail
