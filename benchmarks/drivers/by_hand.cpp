#include "by_hand.hpp"

namespace bench::by_hand {

using namespace engine;

std::vector<double> PricingSummary(const Table& table, std::int64_t last_date, std::uint64_t& rows_passed) {
  const std::vector<Column>& columns = table.columns;
  std::vector<double> totals(36);
  for (std::size_t row = 0; row < table.rows; ++row) {
    if (columns[kShipDate].integers[row] > last_date) continue;
    ++rows_passed;
    double* sums = totals.data() + 6 * (2 * columns[kReturnFlag].integers[row] + columns[kLineStatus].integers[row]);
    const double price = columns[kPrice].reals[row];
    sums[0] += static_cast<double>(columns[kQuantity].integers[row]);
    sums[1] += price;
    sums[5] += 1;
    if (columns[kDiscount].nulls[row] != 0) continue;
    const double discount = columns[kDiscount].reals[row];
    const double discounted = price * (1 - discount);
    sums[3] += discounted * (1 + columns[kTax].reals[row]);
    sums[2] += discounted;
    sums[4] += discount;
  }
  return totals;
}

std::vector<double> RevenueChange(const Table& table, std::int64_t first_date, std::uint64_t& rows_passed) {
  const std::vector<Column>& columns = table.columns;
  double total = 0;
  for (std::size_t row = 0; row < table.rows; ++row) {
    const std::int64_t date = columns[kShipDate].integers[row];
    if (date < first_date || date > first_date + 364 || columns[kDiscount].nulls[row] != 0) continue;
    const double discount = columns[kDiscount].reals[row];
    if (discount < 0.05 || discount > 0.07 || columns[kQuantity].integers[row] >= 24) continue;
    ++rows_passed;
    total += columns[kPrice].reals[row] * discount;
  }
  return {total};
}

std::vector<double> DiscountedRevenue(const Table& table, std::uint64_t& rows_passed) {
  const std::vector<Column>& columns = table.columns;
  double total = 0;
  for (std::size_t row = 0; row < table.rows; ++row) {
    const auto text = [&](Field field) { return columns[field].texts[row]; };
    const auto is_one_of = [&](Field field, const auto&... texts)
                               __attribute__((always_inline)) { return ((text(field) == texts) || ...); };
    const auto fits = [&](std::int64_t least, std::int64_t size) __attribute__((always_inline)) {
      const std::int64_t quantity = columns[kQuantity].integers[row];
      return quantity >= least && quantity <= least + 10 && columns[kSize].integers[row] >= 1 &&
             columns[kSize].integers[row] <= size && is_one_of(kShipMode, "AIR", "REG AIR") &&
             text(kInstructions) == "DELIVER IN PERSON";
    };
    if ((text(kBrand) == "Brand#12" && is_one_of(kContainer, "SM CASE", "SM BOX", "SM PACK", "SM PKG") && fits(1, 5)) ||
        (text(kBrand) == "Brand#23" && is_one_of(kContainer, "MED BAG", "MED BOX", "MED PKG", "MED PACK") &&
         fits(10, 10)) ||
        (text(kBrand) == "Brand#34" && is_one_of(kContainer, "LG CASE", "LG BOX", "LG PACK", "LG PKG") &&
         fits(20, 15))) {
      ++rows_passed;
      if (columns[kDiscount].nulls[row] == 0) total += columns[kPrice].reals[row] * (1 - columns[kDiscount].reals[row]);
    }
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
