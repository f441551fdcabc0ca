// GNU libmatheval, which walks a tree behind a `void*`, and keeps its variables in a table of symbols there.

#include <matheval.h>

#include <memory>
#include <string>

#include "samples.hpp"

namespace engines {

std::shared_ptr<void> Parse(std::string formula) {
  void* evaluator = evaluator_create(formula.data());
  if (evaluator == nullptr) return nullptr;
  return {evaluator, evaluator_destroy};
}

double Eval(void* evaluator, double x, double y, double z) { return evaluator_evaluate_x_y_z(evaluator, x, y, z); }

}  // namespace engines

#ifndef BASELINE
#include "race.hpp"

int main() {
  using namespace engines;
  const std::string formula = "(x-y)*(z+x)/(z+4)+y*z*x-2*y+sqrt(x*z)";
  const auto evaluator = Parse(formula), plain_evaluator = Plain(Parse)(formula);
  if (evaluator == nullptr) Fail("libmatheval refuses the formula");

  constexpr std::size_t kRows = 4000;
  const std::vector<double> xs = MakeNumbers(kRows, 1), ys = MakeNumbers(kRows, 2), zs = MakeNumbers(kRows, 3);
  const auto each_row = [&](const auto& eval, auto results) {
    for (std::size_t row = 0; row < kRows; ++row) results[row] = eval(xs[row], ys[row], zs[row]);
  };
  Race<Eval, double>("libmatheval", kRows, evaluator.get(), plain_evaluator.get(), each_row, WithStable{"1"});
}
#endif
