#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>

namespace engine {

/// Has a bit for each row of one batch, which is set if the row has met every condition so far.
///
/// Whether a row meets a condition is often a matter of chance, and a wrong guess at a branch costs more than all else
/// that compiled code does for a row. So each answer becomes a bit, with no branch. A batch is long enough for the
/// processor to wait for the values of many rows at once.
class Selection {
 public:
  static constexpr std::size_t kBatchRows = 4096;

  /// Starts with all rows of the batch that begins at `first`, in a table of `table_rows`.
  Selection(std::size_t first, std::size_t table_rows) : first_(first) {
    const std::size_t rows = std::min(table_rows - first, kBatchRows);
    std::fill_n(words_.begin(), rows / kWordRows, kAll);
    if (rows < kBatchRows) words_[rows / kWordRows] = ~(kAll << rows % kWordRows);
  }

  void KeepIf(const std::predicate<std::size_t> auto& passes) {
    std::size_t first = first_;
    for (std::uint64_t& word : words_) {
      std::uint64_t kept = 0;
      const auto test = [&](std::size_t bit) { kept |= std::uint64_t{passes(first + bit)} << bit; };
      if (word == kAll) {
        for (std::size_t bit = 0; bit < kWordRows; ++bit) test(bit);  // This loop can become vector code.
      } else {
        ForEachBit(word, test);
      }
      word = kept;
      first += kWordRows;
    }
  }

  void ForEach(const std::invocable<std::size_t> auto& visit) const {
    for (std::size_t i = 0; i < words_.size(); ++i)
      ForEachBit(words_[i], [&](std::size_t bit) { visit(first_ + i * kWordRows + bit); });
  }

  [[nodiscard]] std::size_t size() const {
    std::size_t count = 0;
    for (const std::uint64_t word : words_) count += static_cast<std::size_t>(std::popcount(word));
    return count;
  }

 private:
  static constexpr std::size_t kWordRows = 64;
  static constexpr std::uint64_t kAll = ~std::uint64_t{0};

  static void ForEachBit(std::uint64_t word, const std::invocable<std::size_t> auto& visit) {
    for (; word != 0; word &= word - 1) visit(static_cast<std::size_t>(std::countr_zero(word)));
  }

  std::size_t first_;
  std::array<std::uint64_t, kBatchRows / kWordRows> words_{};
};

}  // namespace engine
