#pragma once

#include <algorithm>
#include <cstddef>
#include <hotforge/detail/base/text.hpp>
#include <string>
#include <utility>
#include <vector>

namespace hotforge::detail {

/// Lays out rows as right-aligned columns, followed by one column of free text. That one comes last because its width
/// on a screen is unknown. One thread may use a table at a time.
class TextTable {
 public:
  explicit TextTable(std::vector<std::string> headings) : widths_(headings.size()) { Add(std::move(headings)); }

  void Add(std::vector<std::string> row) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      row[i] = Escaped(row[i]);
      widths_[i] = std::max(widths_[i], row[i].size());
    }
    rows_.push_back(std::move(row));
  }

  [[nodiscard]] std::string ToString() const {
    std::string text;
    for (const auto& row : rows_) {
      for (std::size_t i = 0; i + 1 < row.size(); ++i)
        text.append(widths_[i] - row[i].size(), ' ').append(row[i] + "  ");
      text += row.back() + '\n';
    }
    return text;
  }

 private:
  std::vector<std::size_t> widths_;
  std::vector<std::vector<std::string>> rows_;
};

}  // namespace hotforge::detail
