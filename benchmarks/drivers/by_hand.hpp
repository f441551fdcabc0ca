// What the owner of each interpreter would have to write to get rid of it. Each does the same work, counters included.
#pragma once

#include <cstdint>
#include <vector>

#include "table.hpp"

namespace bench::by_hand {

std::vector<double> PricingSummary(const engine::Table& table, std::int64_t last_date, std::uint64_t& rows_passed);
std::vector<double> RevenueChange(const engine::Table& table, std::int64_t first_date, std::uint64_t& rows_passed);
std::vector<double> DiscountedRevenue(const engine::Table& table, std::uint64_t& rows_passed);
/// Counts the steps of the Collatz sequences that start at 1 to `last`.
std::int64_t CollatzSteps(std::int64_t last);

}  // namespace bench::by_hand
