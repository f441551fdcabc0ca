#pragma once

#include <cstdint>
#include <random>
#include <vector>

#include "expression.hpp"

// These are a table of order lines, and expressions like those of TPC-H's queries 1, 6 and 19.
namespace dataframe {

enum Column : std::uint8_t { kShipDay, kBrand, kContainer, kSize, kMode, kQuantity, kPrice, kDiscount, kTax, kColumns };

inline Expression Of(Column column) {
  return Expression::Column(column, column < kQuantity ? Type::kInt32 : Type::kFloat64);
}

inline Expression Between(const Expression& value, const Expression& least, const Expression& most) {
  return (least <= value) & (value <= most);
}

inline Expression Charge() { return Of(kPrice) * (1.0 - Of(kDiscount)) * (1.0 + Of(kTax)); }

inline Expression IsDiscounted() {
  return Between(Of(kShipDay), 731, 1095) & Between(Of(kDiscount), 0.05, 0.07) & (Of(kQuantity) < 24.0);
}

inline Expression IsPromoted() {
  const auto promotion = [](int brand, int container, double quantity, int size) {
    return Equal(Of(kBrand), brand) && Between(Of(kContainer), container, container + 3) &&
           Between(Of(kQuantity), quantity, quantity + 10) && Between(Of(kSize), 1, size) &&
           (Equal(Of(kMode), 0) | Equal(Of(kMode), 1));
  };
  return promotion(12, 0, 1, 5) | promotion(23, 8, 10, 10) | promotion(4, 16, 20, 15);
}

/// Holds random rows in host memory, the same on every run.
struct Lines {
  explicit Lines(std::size_t rows) {
    std::minstd_rand random(1);
    for (const unsigned limit : {2500U, 25U, 20U, 16U, 3U}) {
      for (int& value : whole.emplace_back(rows)) value = static_cast<int>(random() % limit);
    }
    for (const double unit : {0.5, 997.3, 0.001, 0.0008}) {
      for (double& value : real.emplace_back(rows)) value = unit * static_cast<double>(random() % 100);
    }
  }

  std::vector<std::vector<int>> whole;    // These are the columns before kQuantity.
  std::vector<std::vector<double>> real;  // These are the rest.
};

}  // namespace dataframe
