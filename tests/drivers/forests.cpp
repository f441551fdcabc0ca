#include "forests.hpp"

#include <cmath>

namespace forests {

thread_local long unfolded_steps = 0;

namespace {

int Draw(std::mt19937& random) { return static_cast<int>(random() % kFeatures); }

int DepthBelow(int depth, unsigned one_short_in, std::mt19937& random) {
  return one_short_in != 0 && random() % one_short_in == 0 ? 0 : depth - 1;
}

int Grow(FlatTree& tree, int depth, unsigned one_short_in, std::mt19937& random) {
  if (depth == 0) {
    tree.leaves.push_back(static_cast<double>(random()) / 7);
    return ~static_cast<int>(tree.leaves.size() - 1);
  }
  const std::size_t node = tree.feature.size();
  tree.feature.push_back(Draw(random));
  tree.threshold.push_back(Draw(random));
  tree.missing_is_below.push_back(static_cast<char>(random() % 2));
  tree.below.emplace_back();
  tree.above.emplace_back();
  tree.below[node] = Grow(tree, DepthBelow(depth, one_short_in, random), one_short_in, random);
  tree.above[node] = Grow(tree, DepthBelow(depth, one_short_in, random), one_short_in, random);
  return static_cast<int>(node);
}

LinkedTree GrowLinked(int depth, unsigned one_short_in, std::mt19937& random) {
  if (depth == 0) return {.number = static_cast<int>(random() % 1'000'000)};
  LinkedTree node{Draw(random), Draw(random)};
  for (auto* child : {&node.below, &node.above})
    *child = std::make_unique<LinkedTree>(GrowLinked(DepthBelow(depth, one_short_in, random), one_short_in, random));
  return node;
}

template <bool kCounts>
[[gnu::always_inline]] inline double SumOfLeaves(const FlatForest& forest, const double* row) {
  double sum = 0;
  for (const FlatTree& tree : forest) {
    int child = 0;
    while (child >= 0) {
      const auto node = static_cast<std::size_t>(child);
      if (kCounts && __builtin_constant_p(child) == 0) ++unfolded_steps;
      const double value = row[tree.feature[node]];
      const bool is_below = std::isnan(value) ? tree.missing_is_below[node] != 0 : value <= tree.threshold[node];
      child = is_below ? tree.below[node] : tree.above[node];
    }
    sum += tree.leaves[~static_cast<std::size_t>(child)];
  }
  return sum;
}

[[gnu::noinline]] long LeafOf(const FlatTree& tree, const int* row) {
  int child = 0;
  while (child >= 0) {
    const auto node = static_cast<std::size_t>(child);
    child = row[tree.feature[node]] < static_cast<int>(tree.threshold[node]) ? tree.below[node] : tree.above[node];
  }
  return static_cast<long>(tree.leaves[~static_cast<std::size_t>(child)]);
}

// NOLINTNEXTLINE(misc-no-recursion)
[[gnu::noinline]] long VoteOf(const LinkedTree& node, const int* row) {
  const int number = node.number;
  if (__builtin_constant_p(number) == 0) ++unfolded_steps;
  if (!node.below) return number;
  const volatile long vote = VoteOf(row[node.feature] < number ? *node.below : *node.above, row);
  return vote;
}

}  // namespace

FlatForest RandomFlatForest(std::mt19937& random, std::size_t trees, int depth, unsigned one_short_in) {
  FlatForest forest(trees);
  for (FlatTree& tree : forest) Grow(tree, depth, one_short_in, random);
  return forest;
}

LinkedForest RandomLinkedForest(std::mt19937& random, std::size_t trees, int depth, unsigned one_short_in) {
  LinkedForest forest;
  while (forest.size() < trees) forest.push_back(GrowLinked(depth, one_short_in, random));
  return forest;
}

double Score(const FlatForest& forest, const double* row) { return SumOfLeaves<false>(forest, row); }
double ScoreAndCount(const FlatForest& forest, const double* row) { return SumOfLeaves<true>(forest, row); }

long ScoreIntegers(const FlatForest& forest, const int* row) {
  long sum = 0;
  for (const FlatTree& tree : forest) sum += LeafOf(tree, row);
  return sum;
}

long VoteAndCount(const LinkedForest& forest, const int* row) {
  long sum = 0;
  for (const LinkedTree& tree : forest) sum += VoteOf(tree, row);
  return sum;
}

unsigned RunAndCount(std::span<const Step> steps, unsigned number, int rounds) {
  for (std::size_t next = 0;;) {
    const auto [code, operand] = steps[next++];
    if (__builtin_constant_p(code) == 0) ++unfolded_steps;
    switch (code) {
      case Step::kMix: number = (number ^ number >> 7) * 31 + static_cast<unsigned>(operand); break;
      case Step::kSkipAtTimes: next += number % 3 == 0 ? 1 : 0; break;
      case Step::kJumpIfEven: next = number % 2 == 0 ? static_cast<std::size_t>(operand) : next; break;
      case Step::kRepeat: next = --rounds > 0 ? static_cast<std::size_t>(operand) : next; break;
      case Step::kEnd: return number;
    }
  }
}

}  // namespace forests
