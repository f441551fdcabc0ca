#pragma once

#include <llvm/ADT/DenseMap.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/Instructions.h>

#include <array>
#include <vector>

namespace hotforge::cpu::detail::specializer {

/// A part of a function that only *tests*: each test loads a number at a fixed offset from one pointer, and compares
/// it with a constant. The paths form a binary tree, and all end in one block, or in returns. A plain value type.
struct DecisionTree {
  /// A test, or else a leaf.
  struct Node {
    [[nodiscard]] bool is_leaf() const { return threshold == nullptr; }

    std::int64_t offset = 0;
    llvm::Constant* threshold = nullptr;
    bool holds_for_nan = false;
    std::array<std::size_t, 2> children{};  // The second is for when the comparison holds.
    // A leaf has a value for each phi of the join, or for the result. On its path, each key of `equal` has that value.
    std::vector<llvm::Value*> results{};
    llvm::SmallDenseMap<const llvm::Value*, llvm::Value*> equal{};
  };

  llvm::LoadInst* first;   // This is the root's load.
  llvm::BasicBlock* join;  // It is null if the paths return.
  llvm::Value* base;
  llvm::Align alignment;
  llvm::CmpInst::Predicate predicate = llvm::CmpInst::BAD_ICMP_PREDICATE;  // All tests have it. It fails for a NaN.
  unsigned depth = 0;
  bool owns_join = false;     // No other path leads to the join.
  std::vector<Node> nodes{};  // The root is first.
};

/// Returns the function's largest decision trees, each after those that dominate it. Only trees that have at least
/// three levels count, with at least a quarter of the leaves that their depth allows. No code outside a tree uses a
/// value from inside, apart from the phis of its join.
std::vector<DecisionTree> FindDecisionTrees(llvm::Function& function, const llvm::DominatorTree& dominators);

}  // namespace hotforge::cpu::detail::specializer
