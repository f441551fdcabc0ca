#include "decision_trees.hpp"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/ConstantFolding.h>
#include <llvm/Analysis/PostDominators.h>
#include <llvm/IR/Module.h>

#include <optional>

namespace hotforge::cpu::detail::specializer {
namespace {

constexpr unsigned kLeastLevels = 3;
constexpr unsigned kMostLevels = 12;
constexpr std::size_t kMostStepsOfATest = 64;

/// Follows the code after one load, for one outcome of its test, as far as the next load or the end of the tree. It
/// lives only while one tree is being matched.
class TestPath {
 public:
  enum class Outcome : std::uint8_t { kFails, kHolds, kNan };

  TestPath(llvm::LoadInst& load, Outcome outcome, const llvm::BasicBlock* join) : load_(load), outcome_(outcome) {
    llvm::Instruction* next = load.getNextNode();
    blocks.push_back(load.getParent());
    for (std::size_t steps = 0; steps < kMostStepsOfATest && next != nullptr; ++steps) {
      if (llvm::isa<llvm::LoadInst, llvm::ReturnInst>(next)) {
        end = next;
        return;
      }
      llvm::BasicBlock* const successor = SuccessorOf(*next);
      if (successor != nullptr && successor == join) {
        end = next;
        return;
      }
      next = successor != nullptr ? Enter(*successor) : Evaluate(*next);
    }
  }

  [[nodiscard]] llvm::Value* Resolved(llvm::Value* value) const {
    llvm::Value* const same = equal.lookup(value);
    return same != nullptr ? same : value;
  }

  llvm::Instruction* end = nullptr;  // It is a load, a return or a branch to the join, or null if the path is no test.
  llvm::SmallVector<llvm::BasicBlock*> blocks;
  llvm::SmallDenseMap<const llvm::Value*, llvm::Value*> equal;
  llvm::Constant* threshold = nullptr;
  llvm::CmpInst::Predicate predicate = llvm::CmpInst::BAD_ICMP_PREDICATE;

 private:
  [[nodiscard]] llvm::BasicBlock* SuccessorOf(llvm::Instruction& instruction) const {
    const auto* branch = llvm::dyn_cast<llvm::BranchInst>(&instruction);
    if (branch == nullptr || branch->isUnconditional()) return branch != nullptr ? branch->getSuccessor(0) : nullptr;
    const auto* condition = llvm::dyn_cast<llvm::ConstantInt>(Resolved(branch->getCondition()));
    return condition != nullptr ? branch->getSuccessor(condition->isOne() ? 0 : 1) : nullptr;
  }

  // These two return the next instruction, or null if the path cannot be followed.
  llvm::Instruction* Enter(llvm::BasicBlock& block) {
    if (llvm::is_contained(blocks, &block)) return nullptr;
    llvm::SmallVector<llvm::Value*> incoming;
    for (llvm::PHINode& phi : block.phis()) incoming.push_back(Resolved(phi.getIncomingValueForBlock(blocks.back())));
    for (const auto& [phi, value] : llvm::zip(block.phis(), incoming)) equal[&phi] = value;
    blocks.push_back(&block);
    return &*block.getFirstNonPHIIt();
  }

  llvm::Instruction* Evaluate(llvm::Instruction& instruction) {
    if (instruction.isTerminator() || instruction.mayHaveSideEffects()) return nullptr;
    llvm::SmallVector<llvm::Constant*> constants;
    for (llvm::Value* operand : instruction.operand_values())
      constants.push_back(llvm::dyn_cast<llvm::Constant>(Resolved(operand)));
    llvm::Value* result = nullptr;
    if (auto* comparison = llvm::dyn_cast<llvm::CmpInst>(&instruction);
        comparison != nullptr && llvm::is_contained(comparison->operand_values(), &load_)) {
      result = Compare(*comparison);
    } else if (llvm::isa<llvm::SelectInst>(instruction) && llvm::isa_and_nonnull<llvm::ConstantInt>(constants[0])) {
      result = Resolved(instruction.getOperand(constants[0]->isOneValue() ? 1 : 2));
    } else if (!llvm::isa<llvm::CallBase>(instruction) && !llvm::is_contained(constants, nullptr)) {
      result = llvm::ConstantFoldInstOperands(&instruction, constants, load_.getModule()->getDataLayout());
    }
    if (result != nullptr) equal[&instruction] = result;
    return instruction.getNextNode();
  }

  llvm::Constant* Compare(const llvm::CmpInst& comparison) {
    const bool is_first = comparison.getOperand(0) == &load_;
    auto* const other = llvm::dyn_cast<llvm::Constant>(comparison.getOperand(is_first ? 1 : 0));
    if (!llvm::isa_and_nonnull<llvm::ConstantInt, llvm::ConstantFP>(other) || other->isNaN()) return nullptr;
    const auto answer = [&](bool holds) { return llvm::ConstantInt::getBool(comparison.getType(), holds); };
    const llvm::CmpInst::Predicate given = is_first ? comparison.getPredicate() : comparison.getSwappedPredicate();
    if (outcome_ == Outcome::kNan) return answer((given & llvm::CmpInst::FCMP_UNO) != 0);
    const auto ordered = [](llvm::CmpInst::Predicate any) {
      return llvm::CmpInst::isFPPredicate(any) ? llvm::CmpInst::getOrderedPredicate(any) : any;
    };
    // A comparison and its inverse are one test, which goes by the lesser predicate.
    const llvm::CmpInst::Predicate least = std::min(ordered(given), ordered(llvm::CmpInst::getInversePredicate(given)));
    if (least == llvm::CmpInst::FCMP_FALSE) return answer(ordered(given) != least);
    if (threshold != nullptr && (threshold != other || predicate != least)) return nullptr;
    threshold = other;
    predicate = least;
    return answer((outcome_ == Outcome::kHolds) == (ordered(given) == least));
  }

  llvm::LoadInst& load_;
  const Outcome outcome_;
};

llvm::Value* BaseOf(llvm::LoadInst& load, llvm::APInt& offset) {
  return load.getPointerOperand()->stripAndAccumulateConstantOffsets(load.getModule()->getDataLayout(), offset,
                                                                     /*AllowNonInbounds=*/true);
}

bool MayBeTested(const llvm::LoadInst& load) {
  const llvm::Type* const type = load.getType();
  return load.isSimple() && load.getPointerAddressSpace() == 0 &&
         (type->isFloatTy() || type->isDoubleTy() || (type->isIntegerTy() && type->getIntegerBitWidth() <= 64));
}

/// Matches the tree that starts at one load. It lives only within `FindDecisionTrees`.
class TreeMatcher {
 public:
  TreeMatcher(llvm::LoadInst& first, llvm::BasicBlock* join, const llvm::DominatorTree& dominators)
      : tree{&first, join, nullptr, first.getAlign()}, dominators_(dominators) {
    llvm::APInt offset(64, 0);
    tree.base = BaseOf(first, offset);
  }

  bool Match() {
    if (tree.join == tree.first->getParent() || !AddTest(*tree.first, 1)) return false;
    const std::size_t leaves = tree.nodes.size() / 2 + 1;
    tree.owns_join = tree.join != nullptr && IsEnteredFromInside(tree.join);
    return tree.depth >= kLeastLevels && 4 * leaves >= std::size_t{1} << tree.depth && KeepsItsValues() &&
           llvm::all_of(blocks, [this](const llvm::BasicBlock* block) {
             return block == tree.first->getParent() || IsEnteredFromInside(block);
           });
  }

  DecisionTree tree;
  llvm::SmallPtrSet<llvm::BasicBlock*, 32> blocks;

 private:
  bool AddTest(llvm::LoadInst& load, unsigned level) {
    llvm::APInt offset(64, 0);
    if (level > kMostLevels || !MayBeTested(load) || load.getType() != tree.first->getType() ||
        BaseOf(load, offset) != tree.base || !offset.isSignedIntN(32) || !loads_.insert(&load).second)
      return false;
    const std::array paths{TestPath(load, TestPath::Outcome::kFails, tree.join),
                           TestPath(load, TestPath::Outcome::kHolds, tree.join)};
    // Until the threshold has been met, the two paths are the same.
    if (!Admit(paths[0]) || !Admit(paths[1]) || paths[0].threshold == nullptr ||
        (std::exchange(tree.predicate, paths[0].predicate) != paths[0].predicate && level > 1))
      return false;
    DecisionTree::Node node{offset.getSExtValue(), paths[0].threshold};
    if (load.getType()->isFloatingPointTy()) {
      const TestPath of_nan(load, TestPath::Outcome::kNan, tree.join);
      node.holds_for_nan = EndAlike(of_nan, paths[1]);
      if (!Admit(of_nan) || (!node.holds_for_nan && !EndAlike(of_nan, paths[0]))) return false;
    }
    tree.depth = std::max(tree.depth, level);
    tree.alignment = std::min(tree.alignment, load.getAlign());
    const std::size_t position = tree.nodes.size();
    tree.nodes.push_back(std::move(node));
    for (const auto& [outcome, path] : llvm::enumerate(paths)) {
      tree.nodes[position].children.at(outcome) = tree.nodes.size();
      auto* const next = llvm::dyn_cast<llvm::LoadInst>(path.end);
      if (next == nullptr) tree.nodes.push_back({.results = ResultsOf(path), .equal = path.equal});
      if (next != nullptr && !AddTest(*next, level + 1)) return false;
    }
    return true;
  }

  bool Admit(const TestPath& path) {
    if (path.end == nullptr || (tree.join != nullptr && llvm::isa<llvm::ReturnInst>(path.end))) return false;
    blocks.insert(path.blocks.begin(), path.blocks.end());
    return llvm::all_of(llvm::drop_begin(path.blocks), [this](const llvm::BasicBlock* block) {
      return dominators_.properlyDominates(tree.first->getParent(), block);
    });
  }

  [[nodiscard]] std::vector<llvm::Value*> ResultsOf(const TestPath& path) const {
    std::vector<llvm::Value*> results;
    if (tree.join == nullptr) {
      for (llvm::Value* result : path.end->operand_values()) results.push_back(path.Resolved(result));
      return results;
    }
    for (llvm::PHINode& phi : tree.join->phis())
      results.push_back(path.Resolved(phi.getIncomingValueForBlock(path.end->getParent())));
    return results;
  }

  /// What follows a load may use nothing from the path to it, so only a leaf's values need to be compared.
  [[nodiscard]] bool EndAlike(const TestPath& a, const TestPath& b) const {
    if (a.end != b.end) return false;
    if (llvm::isa<llvm::LoadInst>(a.end)) return true;
    const std::vector<llvm::Value*> results = ResultsOf(a);
    return results == ResultsOf(b) && llvm::all_of(results, [&](llvm::Value* result) { return IsAlike(result, a, b); });
  }

  [[nodiscard]] bool IsAlike(llvm::Value* value, const TestPath& a, const TestPath& b) const {
    const auto* computed = llvm::dyn_cast<llvm::Instruction>(value);
    if (computed == nullptr || dominators_.dominates(computed, tree.first)) return true;
    return !llvm::isa<llvm::PHINode>(computed) && llvm::all_of(computed->operands(), [&](const llvm::Use& operand) {
      return a.Resolved(operand) == b.Resolved(operand) && IsAlike(a.Resolved(operand), a, b);
    });
  }

  [[nodiscard]] bool IsEnteredFromInside(const llvm::BasicBlock* block) const {
    return llvm::all_of(llvm::predecessors(block),
                        [this](const llvm::BasicBlock* from) { return blocks.contains(from); });
  }

  [[nodiscard]] bool KeepsItsValues() const {
    const auto is_inside = [this](const llvm::Use& use) {
      const auto* user = llvm::cast<llvm::Instruction>(use.getUser());
      const auto* phi = llvm::dyn_cast<llvm::PHINode>(user);
      return blocks.contains(phi != nullptr ? phi->getIncomingBlock(use) : user->getParent());
    };
    return llvm::all_of(blocks, [&](llvm::BasicBlock* block) {
      const auto begin = block == tree.first->getParent() ? tree.first->getIterator() : block->begin();
      return std::all_of(begin, block->end(),
                         [&](const llvm::Instruction& defined) { return llvm::all_of(defined.uses(), is_inside); });
    });
  }

  const llvm::DominatorTree& dominators_;
  llvm::SmallPtrSet<const llvm::LoadInst*, 32> loads_;
};

}  // namespace

std::vector<DecisionTree> FindDecisionTrees(llvm::Function& function, const llvm::DominatorTree& dominators) {
  std::vector<DecisionTree> trees;
  std::optional<llvm::PostDominatorTree> post_dominators;
  llvm::DenseSet<const llvm::BasicBlock*> taken;
  for (llvm::BasicBlock* block : llvm::ReversePostOrderTraversal(&function)) {
    const auto last = llvm::find_if(llvm::reverse(*block), llvm::IsaPred<llvm::LoadInst>);
    if (last == block->rend() || taken.contains(block)) continue;
    auto& load = llvm::cast<llvm::LoadInst>(*last);
    if (!MayBeTested(load)) continue;
    const TestPath fails(load, TestPath::Outcome::kFails, nullptr);
    const TestPath holds(load, TestPath::Outcome::kHolds, nullptr);
    if (fails.end == nullptr || holds.end == nullptr || fails.end == holds.end) continue;
    if (!post_dominators) post_dominators.emplace(function);
    TreeMatcher matcher(
        load, post_dominators->findNearestCommonDominator(fails.end->getParent(), holds.end->getParent()), dominators);
    if (!matcher.Match()) continue;
    taken.insert(matcher.blocks.begin(), matcher.blocks.end());
    trees.push_back(std::move(matcher.tree));
  }
  return trees;
}

}  // namespace hotforge::cpu::detail::specializer
