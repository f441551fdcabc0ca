#pragma once

#include <cstdint>
#include <vector>

#include "expression.hpp"

namespace engine {

/// `SELECT SUM(sums)... WHERE conditions... GROUP BY group`. The group is a number below `group_count`, and may be
/// left out.
struct Query {
  std::vector<Tree> conditions;
  Tree group;
  std::size_t group_count = 1;
  std::vector<Tree> sums;
  mutable std::uint64_t rows_passed = 0;  // It counts over all runs, for the planner.

  friend void HotforgeConstants(hotforge::Constants& keep, const Query& query) {
    keep(query.conditions, query.group, query.group_count, query.sums);
  }
};

/// Returns each group's sums, one group after another.
std::vector<double> Execute(const Query& query, const Table& table);

// These are queries of TPC-H. Each takes the date that it starts or ends at as a bound parameter.
Query PricingSummary(const Tree& last_date);    // Q1
Query RevenueChange(const Tree& first_date);    // Q6
Query PromotionEffect(const Tree& first_date);  // Q14
Query DiscountedRevenue();                      // Q19

}  // namespace engine
