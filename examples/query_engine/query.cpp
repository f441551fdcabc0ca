#include "query.hpp"

#include "selection.hpp"

namespace engine {
namespace {

Tree Integer(std::int64_t value) { return Literal(Value::Integer(value)); }
Tree Real(double value) { return Literal(Value::Real(value)); }
Tree Integers(Field field) { return ColumnAt(field, Type::kInteger); }
Tree Reals(Field field) { return ColumnAt(field, Type::kReal, field == kDiscount); }
Tree Texts(Field field) { return ColumnAt(field, Type::kText); }
Tree Is(Field field, std::string_view text) { return Compare(Texts(field), Order::kEqual, Literal(Value::Text(text))); }

Tree Between(const Tree& subject, Tree least, Tree most) {
  return And({Compare(subject, Order::kGreaterOrEqual, std::move(least)),
              Compare(subject, Order::kLessOrEqual, std::move(most))});
}

Tree ShippedWithin(const Tree& first_date, int days) {
  return Between(Integers(kShipDate), first_date, Compute(first_date, Operator::kAdd, Integer(days - 1)));
}

Tree DiscountedPrice() {
  return Compute(Reals(kPrice), Operator::kMultiply, Compute(Integer(1), Operator::kSubtract, Reals(kDiscount)));
}

void AddRow(const Query& query, const Table& table, std::size_t row, std::vector<double>& totals) {
  const auto group = static_cast<std::size_t>(query.group ? query.group->Evaluate(table, row).integer : 0);
  for (std::size_t i = 0; i < query.sums.size(); ++i) {
    const Value value = query.sums[i]->Evaluate(table, row);
    if (value.is_null()) continue;
    totals[group * query.sums.size() + i] +=
        value.type == Type::kReal ? value.real : static_cast<double>(value.integer);
  }
}

}  // namespace

std::vector<double> Execute(const Query& query, const Table& table) {
  std::vector<double> totals(query.group_count * query.sums.size());
  for (std::size_t first = 0; first < table.rows; first += Selection::kBatchRows) {
    Selection selection(first, table.rows);
    for (const Tree& condition : query.conditions)
      selection.KeepIf([&](std::size_t row) { return condition->Evaluate(table, row).is_true(); });
    query.rows_passed += selection.size();
    selection.ForEach([&](std::size_t row) { AddRow(query, table, row, totals); });
  }
  return totals;
}

Query PricingSummary(const Tree& last_date) {
  return {.conditions = {Compare(Integers(kShipDate), Order::kLessOrEqual, last_date)},
          .group = Compute(Compute(Integers(kReturnFlag), Operator::kMultiply, Integer(2)), Operator::kAdd,
                           Integers(kLineStatus)),
          .group_count = 6,
          .sums = {Integers(kQuantity), Reals(kPrice), DiscountedPrice(),
                   Compute(DiscountedPrice(), Operator::kMultiply, Compute(Integer(1), Operator::kAdd, Reals(kTax))),
                   Reals(kDiscount), Integer(1)}};
}

Query RevenueChange(const Tree& first_date) {
  return {.conditions = {ShippedWithin(first_date, 365), Between(Reals(kDiscount), Real(0.05), Real(0.07)),
                         Compare(Integers(kQuantity), Order::kLess, Integer(24))},
          .group = nullptr,
          .sums = {Compute(Reals(kPrice), Operator::kMultiply, Reals(kDiscount))}};
}

Query PromotionEffect(const Tree& first_date) {
  return {.conditions = {ShippedWithin(first_date, 300)},
          .group = nullptr,
          .sums = {Case({{Like(Texts(kPartType), "PROMO%"), DiscountedPrice()}}, Real(0)), DiscountedPrice()}};
}

Query DiscountedRevenue() {
  const auto offer = [](std::string_view brand, std::vector<std::string> containers, int quantity, int size) {
    return And({Is(kBrand, brand), In(Texts(kContainer), std::move(containers)),
                Between(Integers(kQuantity), Integer(quantity), Integer(quantity + 10)),
                Between(Integers(kSize), Integer(1), Integer(size))});
  };
  // What all three offers ask comes first, as a planner would have it.
  return {.conditions = {Between(Integers(kSize), Integer(1), Integer(15)),
                         Between(Integers(kQuantity), Integer(1), Integer(30)), Is(kInstructions, "DELIVER IN PERSON"),
                         In(Texts(kShipMode), {"AIR", "REG AIR"}),
                         Or({offer("Brand#12", {"SM CASE", "SM BOX", "SM PACK", "SM PKG"}, 1, 5),
                             offer("Brand#23", {"MED BAG", "MED BOX", "MED PKG", "MED PACK"}, 10, 10),
                             offer("Brand#34", {"LG CASE", "LG BOX", "LG PACK", "LG PKG"}, 20, 15)})},
          .group = nullptr,
          .sums = {DiscountedPrice()}};
}

}  // namespace engine
