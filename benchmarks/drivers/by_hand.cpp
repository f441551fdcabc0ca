#include "by_hand.hpp"

#include "selection.hpp"

namespace bench::by_hand {

using namespace engine;

namespace {

void KeepBetween(Selection& selection, const Column& column, std::int64_t least, std::int64_t most) {
  selection.KeepIf(
      [=, values = column.integers.data()](std::size_t row) { return values[row] >= least && values[row] <= most; });
}

}  // namespace

std::vector<double> PricingSummary(const Table& table, std::int64_t last_date, std::uint64_t& rows_passed) {
  const std::vector<Column>& columns = table.columns;
  std::vector<double> totals(36);
  const auto add = [&](std::size_t row) {
    double* sums = totals.data() + 6 * (2 * columns[kReturnFlag].integers[row] + columns[kLineStatus].integers[row]);
    const double price = columns[kPrice].reals[row];
    sums[0] += static_cast<double>(columns[kQuantity].integers[row]);
    sums[1] += price;
    sums[5] += 1;
    if (columns[kDiscount].nulls[row] != 0) return;
    const double discount = columns[kDiscount].reals[row];
    const double discounted = price * (1 - discount);
    sums[3] += discounted * (1 + columns[kTax].reals[row]);
    sums[2] += discounted;
    sums[4] += discount;
  };
  for (std::size_t first = 0; first < table.rows; first += Selection::kBatchRows) {
    Selection selection(first, table.rows);
    KeepBetween(selection, columns[kShipDate], INT64_MIN, last_date);
    rows_passed += selection.size();
    selection.ForEach(add);
  }
  return totals;
}

std::vector<double> RevenueChange(const Table& table, std::int64_t first_date, std::uint64_t& rows_passed) {
  const std::vector<Column>& columns = table.columns;
  const Column& discount = columns[kDiscount];
  double total = 0;
  for (std::size_t first = 0; first < table.rows; first += Selection::kBatchRows) {
    Selection selection(first, table.rows);
    KeepBetween(selection, columns[kShipDate], first_date, first_date + 364);
    selection.KeepIf([nulls = discount.nulls.data(), reals = discount.reals.data()](std::size_t row) {
      return nulls[row] == 0 && reals[row] >= 0.05 && reals[row] <= 0.07;
    });
    KeepBetween(selection, columns[kQuantity], INT64_MIN, 23);
    rows_passed += selection.size();
    selection.ForEach([&](std::size_t row) { total += columns[kPrice].reals[row] * discount.reals[row]; });
  }
  return {total};
}

std::vector<double> DiscountedRevenue(const Table& table, std::uint64_t& rows_passed) {
  const std::vector<Column>& columns = table.columns;
  const auto is_one_of = [&](std::size_t row, Field field, const auto&... texts)
                             __attribute__((always_inline)) { return ((columns[field].texts[row] == texts) || ...); };
  const auto is_offered = [&](std::size_t row) {
    const auto fits = [&](std::int64_t least, std::int64_t size) __attribute__((always_inline)) {
      const std::int64_t quantity = columns[kQuantity].integers[row];
      return quantity >= least && quantity <= least + 10 && columns[kSize].integers[row] <= size;
    };
    return (is_one_of(row, kBrand, "Brand#12") &&
            is_one_of(row, kContainer, "SM CASE", "SM BOX", "SM PACK", "SM PKG") && fits(1, 5)) ||
           (is_one_of(row, kBrand, "Brand#23") &&
            is_one_of(row, kContainer, "MED BAG", "MED BOX", "MED PKG", "MED PACK") && fits(10, 10)) ||
           (is_one_of(row, kBrand, "Brand#34") &&
            is_one_of(row, kContainer, "LG CASE", "LG BOX", "LG PACK", "LG PKG") && fits(20, 15));
  };
  double total = 0;
  for (std::size_t first = 0; first < table.rows; first += Selection::kBatchRows) {
    Selection selection(first, table.rows);
    KeepBetween(selection, columns[kSize], 1, 15);
    KeepBetween(selection, columns[kQuantity], 1, 30);
    selection.KeepIf([&](std::size_t row) { return is_one_of(row, kInstructions, "DELIVER IN PERSON"); });
    selection.KeepIf([&](std::size_t row) { return is_one_of(row, kShipMode, "AIR", "REG AIR"); });
    selection.KeepIf(is_offered);
    rows_passed += selection.size();
    selection.ForEach([&](std::size_t row) {
      if (columns[kDiscount].nulls[row] == 0) total += columns[kPrice].reals[row] * (1 - columns[kDiscount].reals[row]);
    });
  }
  return {total};
}

std::int64_t CollatzSteps(std::int64_t last) {
  std::int64_t steps = 0;
  for (; last != 0; --last) {
    for (std::int64_t x = last; x != 1; ++steps) x = (x & 1) != 0 ? 3 * x + 1 : x >> 1;
  }
  return steps;
}

}  // namespace bench::by_hand
