#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

namespace hotforge::cpu::detail {

/// A view of bits that say which pages are taken. It is lock-free, so a fork leaves it usable.
class PageBitmap {
 public:
  using Word = std::atomic<std::uint64_t>;
  static constexpr std::size_t kPagesPerWord = 64;

  explicit PageBitmap(std::span<Word> words) : words_(words) {}

  /// Takes the lowest run of `count` free pages, and returns the number of its first.
  [[nodiscard]] std::optional<std::size_t> Take(std::size_t count) const;
  void Free(std::size_t first, std::size_t count) const;

 private:
  [[nodiscard]] std::optional<std::size_t> FindFreeRun(std::size_t count) const;

  std::span<Word> words_;
};

}  // namespace hotforge::cpu::detail
