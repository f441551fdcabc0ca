#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <cstddef>
#include <numeric>
#include <span>

namespace engine {

/// Lists those rows of one batch that have met every condition so far.
///
/// Whether a row meets a condition is often a matter of chance, and a wrong guess at a branch costs more than all else
/// that compiled code does for a row. So the rows that pass are counted, with no branch.
class Selection {
 public:
  static constexpr std::size_t kBatchRows = 512;

  /// Starts with all rows of the batch that begins at `first`, in a table of `table_rows`.
  void Reset(std::size_t first, std::size_t table_rows) {
    count_ = std::min(kBatchRows, table_rows - first);
    std::iota(rows_.begin(), rows_.end(), first);
  }

  void KeepIf(const std::predicate<std::size_t> auto& passes) {
    std::size_t kept = 0;
    for (const std::size_t row : rows()) {
      rows_[kept] = row;
      kept += passes(row) ? 1U : 0U;
    }
    count_ = kept;
  }

  [[nodiscard]] std::span<const std::size_t> rows() const { return {rows_.data(), count_}; }

 private:
  std::array<std::size_t, kBatchRows> rows_{};
  std::size_t count_ = 0;
};

}  // namespace engine
