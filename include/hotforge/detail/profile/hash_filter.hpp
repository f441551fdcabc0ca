#pragma once

#include <array>
#include <atomic>
#include <cstdint>

namespace hotforge::detail {

/// A set of hashes that has a fixed size and never forgets one, but may claim others: a Bloom filter with one bit for
/// each. It is lock-free and thread-safe.
class HashFilter {
 public:
  void Add(std::uint64_t hash) { words_[hash / 64 % words_.size()].fetch_or(std::uint64_t{1} << hash % 64); }
  [[nodiscard]] bool MayHave(std::uint64_t hash) const {
    return (words_[hash / 64 % words_.size()].load() >> hash % 64 & 1) != 0;
  }

 private:
  std::array<std::atomic<std::uint64_t>, 16> words_{};
};

}  // namespace hotforge::detail
