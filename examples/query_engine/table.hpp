#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

namespace engine {

enum class Type : std::uint8_t { kNull, kBool, kInteger, kReal, kText };

/// One SQL value. A boolean is kept in `integer`.
struct Value {
  Type type = Type::kNull;
  std::int64_t integer = 0;
  double real = 0;
  std::string_view text{};

  static Value Bool(bool value) { return {.type = Type::kBool, .integer = value ? 1 : 0}; }
  static Value Integer(std::int64_t value) { return {.type = Type::kInteger, .integer = value}; }
  static Value Real(double value) { return {.type = Type::kReal, .real = value}; }
  static Value Text(std::string_view value) { return {.type = Type::kText, .text = value}; }

  [[nodiscard]] bool is_null() const { return type == Type::kNull; }
  [[nodiscard]] bool is_true() const { return type == Type::kBool && integer != 0; }
};

/// One column. It uses the vector for its type, and `nulls` only if it can have any.
struct Column {
  std::vector<std::int64_t> integers;
  std::vector<double> reals;
  std::vector<std::string_view> texts;
  std::vector<std::uint8_t> nulls;
};

struct Table {
  std::size_t rows = 0;
  std::vector<Column> columns;
};

/// The columns of TPC-H's line items, joined with their parts. Dates are days since the start of 1992.
enum Field : std::uint8_t {
  kQuantity,
  kPrice,
  kDiscount,  // It can be null.
  kTax,
  kReturnFlag,
  kLineStatus,
  kShipDate,
  kShipMode,
  kInstructions,
  kBrand,
  kContainer,
  kSize,
  kPartType,
  kFieldCount,
};

/// Draws rows with about the distributions of that benchmark.
Table GenerateLineItems(std::size_t rows);

}  // namespace engine
