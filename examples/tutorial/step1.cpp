// The interpreter runs by itself.
#include "formula.hpp"
#include "timed.hpp"

int main() {
  const Rows rows = MakeRows(1'000'000);
  const Node formula = Revenue(/*fee=*/2);
  Timed("interpreted", [&] { return Total(formula, rows); });
}
