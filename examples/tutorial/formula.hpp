// An ordinary interpreter of formulas. It knows nothing of Hotforge.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

enum class Op : std::uint8_t { kNumber, kColumn, kAdd, kSubtract, kMultiply };

struct Node {
  Op op = Op::kNumber;
  double number = 0;
  std::size_t column = 0;
  std::shared_ptr<const Node> left{}, right{};
};

using Row = std::array<double, 3>;
using Rows = std::vector<Row>;

/// Evaluates the formula for each row, and adds up the results.
double Total(const Node& formula, const Rows& rows);

/// Returns the formula `price * (1 - discount) * (1 + tax) + fee`, over the columns of a Row.
Node Revenue(double fee);

/// Makes up that many rows of prices, discounts and taxes.
Rows MakeRows(std::size_t count);
