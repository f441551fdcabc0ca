#include "table.hpp"

#include <initializer_list>
#include <random>

namespace engine {

Table GenerateLineItems(std::size_t rows) {
  std::mt19937 random(1);
  const auto between = [&](int least, int most) { return std::uniform_int_distribution(least, most)(random); };
  const auto one_of = [&](std::initializer_list<std::string_view> texts) {
    return texts.begin()[random() % texts.size()];
  };
  Table table{rows, std::vector<Column>(kFieldCount)};
  std::vector<Column>& columns = table.columns;
  for (std::size_t row = 0; row < rows; ++row) {
    const int quantity = between(1, 50);
    const int date = between(0, 2520);
    columns[kQuantity].integers.push_back(quantity);
    columns[kPrice].reals.push_back(quantity * between(90'000, 200'000) / 100.0);
    columns[kDiscount].reals.push_back(between(0, 10) / 100.0);
    columns[kDiscount].nulls.push_back(between(0, 99) == 0 ? 1 : 0);
    columns[kTax].reals.push_back(between(0, 8) / 100.0);
    columns[kReturnFlag].integers.push_back(date > 1260 ? 0 : between(1, 2));
    columns[kLineStatus].integers.push_back(date > 1250 ? 1 : 0);
    columns[kShipDate].integers.push_back(date);
    columns[kShipMode].texts.push_back(one_of({"REG AIR", "AIR", "RAIL", "SHIP", "TRUCK", "MAIL", "FOB"}));
    columns[kInstructions].texts.push_back(one_of({"DELIVER IN PERSON", "COLLECT COD", "NONE", "TAKE BACK RETURN"}));
    columns[kBrand].texts.push_back(one_of({"Brand#11", "Brand#12", "Brand#23", "Brand#34", "Brand#45", "Brand#52"}));
    columns[kContainer].texts.push_back(one_of({"SM CASE", "SM BOX", "SM PACK", "MED BAG", "MED BOX", "MED PKG",
                                                "LG CASE", "LG BOX", "JUMBO JAR", "WRAP CAN"}));
    columns[kSize].integers.push_back(between(1, 50));
    columns[kPartType].texts.push_back(
        one_of({"PROMO PLATED TIN", "STANDARD BRUSHED STEEL", "SMALL POLISHED BRASS", "PROMO ANODIZED COPPER"}));
  }
  return table;
}

}  // namespace engine
