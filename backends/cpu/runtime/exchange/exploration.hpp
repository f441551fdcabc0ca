#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <hotforge/detail/host/live_memory.hpp>
#include <utility>
#include <vector>

namespace hotforge::cpu::detail {

/// Some ranges of the host's addresses, each from its first byte to just past its last. It is a plain value.
struct AddressRanges {
  [[nodiscard]] bool Has(std::uintptr_t address, std::uint64_t bytes) const {
    return std::ranges::any_of(ranges, [&](const auto& range) {
      return range.first <= address && address < range.second && bytes <= range.second - address;
    });
  }

  std::vector<std::pair<std::uintptr_t, std::uintptr_t>> ranges;
};

/// What the compiler needs, beside a Request, to explore a call's `Stable` arguments. The host does all the reads. Only
/// the compiling thread uses it.
struct Exploration {
  std::vector<std::uintptr_t> roots;  // These are what the adapter would get for the `Stable` parameters.
  // These two are the Form's.
  std::uint64_t place = 0;
  std::vector<std::uint64_t> varying;
  std::vector<std::uint64_t> hot;  // The paths that run read these addresses. With none, every path counts as hot.
  // These two are parts of the binaries that last as long as the kernel's.
  AddressRanges read_only;
  AddressRanges code;

  hotforge::detail::LiveMemory::Fetch read_page;
  /// Extends the request's HostGraph for an address in `code`, and returns the rank of that address.
  std::function<std::uint64_t(std::uintptr_t address)> add_function;
};

}  // namespace hotforge::cpu::detail
