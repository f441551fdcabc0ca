#pragma once

#include <cstddef>
#include <cstdint>
#include <hotforge/constants.hpp>
#include <memory>
#include <random>
#include <span>
#include <vector>

// Constants that can be made larger than any budget, and their interpreters: two kinds of forest, and a bytecode.
namespace forests {

inline constexpr int kFeatures = 16;

/// Counts the steps at which an interpreter's position was not a constant.
extern thread_local long unfolded_steps;

/// A tree as parallel arrays. A child that is negative is the complement of an index into `leaves`.
struct FlatTree {
  std::vector<int> feature, below, above;
  std::vector<double> threshold, leaves;
  std::vector<char> missing_is_below;

  friend void HotforgeConstants(hotforge::Constants& keep, const FlatTree& tree) {
    keep(tree.feature, tree.below, tree.above, tree.threshold, tree.leaves, tree.missing_is_below);
  }
};
using FlatForest = std::vector<FlatTree>;

/// A node of a tree over integers. A leaf has no children, and gives its `number`.
struct LinkedTree {
  int feature = 0;
  int number = 0;
  std::unique_ptr<LinkedTree> below{}, above{};

  friend void HotforgeConstants(hotforge::Constants& keep, const LinkedTree& node) {
    keep(node.feature, node.number, node.below, node.above);
  }
};
using LinkedForest = std::vector<LinkedTree>;

/// One instruction of a machine that has a single number.
struct Step {
  enum Code : std::uint8_t { kMix, kSkipAtTimes, kJumpIfEven, kRepeat, kEnd };

  Code code;
  int operand;

  friend void HotforgeConstants(hotforge::Constants& keep, const Step& step) { keep(step.code, step.operand); }
};

// Thresholds are whole numbers from 0 to 15. About one subtree in `one_short_in` ends early, unless that is 0.
FlatForest RandomFlatForest(std::mt19937& random, std::size_t trees, int depth, unsigned one_short_in = 0);
LinkedForest RandomLinkedForest(std::mt19937& random, std::size_t trees, int depth, unsigned one_short_in = 0);

double Score(const FlatForest& forest, const double* row);
long ScoreIntegers(const FlatForest& forest, const int* row);  // It calls a function for each tree.
// These three also count `unfolded_steps`. The second is recursive.
double ScoreAndCount(const FlatForest& forest, const double* row);
long VoteAndCount(const LinkedForest& forest, const int* row);
unsigned RunAndCount(std::span<const Step> steps, unsigned number, int rounds);

}  // namespace forests
