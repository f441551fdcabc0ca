// A forest of decision trees, laid out as boosting libraries do: each tree is a set of parallel arrays.

#include <cmath>
#include <cstdint>
#include <limits>
#include <optional>
#include <random>
#include <span>

#include "samples.hpp"

namespace engines {

constexpr std::size_t kFeatures = 50;

struct Tree {
  std::vector<int> feature, below, above;  // A child that is negative is the complement of an index into `leaves`.
  std::vector<double> threshold, leaves;
  std::vector<std::uint8_t> missing_is_below;
};

struct Forest {
  std::vector<Tree> trees;
};

double Score(const Tree& tree, const double* row) {
  int child = 0;
  while (child >= 0) {
    const auto node = static_cast<std::size_t>(child);
    const double value = row[tree.feature[node]];
    if (std::isnan(value)) {
      child = tree.missing_is_below[node] != 0 ? tree.below[node] : tree.above[node];
    } else {
      child = value <= tree.threshold[node] ? tree.below[node] : tree.above[node];
    }
  }
  return tree.leaves[~static_cast<std::size_t>(child)];
}

void Predict(const Forest& forest, const double* rows, std::span<double> scores) {
  for (std::size_t row = 0; row < scores.size(); ++row) {
    double sum = 0;
    for (const Tree& tree : forest.trees) sum += Score(tree, rows + row * kFeatures);
    scores[row] = sum;
  }
}

}  // namespace engines

#ifndef BASELINE
#include "race.hpp"

namespace engines {

void HotforgeConstants(hotforge::Constants& keep, const Tree& tree) {
  keep(tree.feature, tree.below, tree.above, tree.threshold, tree.leaves, tree.missing_is_below);
}
void HotforgeConstants(hotforge::Constants& keep, const Forest& forest) { keep(forest.trees); }

namespace {

/// Adds a full subtree, and returns it as a child.
int Grow(Tree& tree, int depth, std::mt19937& random) {
  const double number = std::uniform_real_distribution(1.0, 2.0)(random);
  if (depth == 0) {
    tree.leaves.push_back(number);
    return ~static_cast<int>(tree.leaves.size() - 1);
  }
  const std::size_t node = tree.feature.size();
  tree.feature.push_back(static_cast<int>(random() % kFeatures));
  tree.threshold.push_back(number);
  tree.missing_is_below.push_back(random() % 2);
  tree.below.emplace_back();
  tree.above.emplace_back();
  tree.below[node] = Grow(tree, depth - 1, random);
  tree.above[node] = Grow(tree, depth - 1, random);
  return static_cast<int>(node);
}

/// Rows are drawn afresh, or else all lie within `spread` of one row.
void RaceForest(std::size_t trees, int depth, std::size_t rows, std::optional<double> spread, const auto&... ways) {
  std::mt19937 random(1);
  Forest forest{std::vector<Tree>(trees)};
  for (Tree& tree : forest.trees) Grow(tree, depth, random);
  std::vector<double> values = MakeNumbers(rows * kFeatures, 2);
  const std::vector<double> usual = MakeNumbers(kFeatures, 3);
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (spread) values[i] = usual[i % kFeatures] + *spread * (2 * values[i] - 3);
    if (!spread && random() % 100 == 0) values[i] = std::numeric_limits<double>::quiet_NaN();
  }
  Race<Predict, double>(
      std::to_string(trees) + " trees of depth " + std::to_string(depth) + (spread ? ", rows alike" : ""), rows, forest,
      forest, [&](const auto& predict, auto scores) { predict(values.data(), scores); }, ways...);
}

}  // namespace
}  // namespace engines

int main() {
  engines::RaceForest(100, 6, 1000, {}, engines::WithConst{"1.8, and 100 convolutions"});
  engines::RaceForest(500, 8, 400, {}, engines::WithConst{"1, and 1,000 convolutions"});
  engines::RaceForest(500, 8, 400, 0.01, engines::WithBind{"1.5"}, engines::WithStable{"1"});
}
#endif
