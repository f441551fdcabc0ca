#include "tree_tables.hpp"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Local.h>

#include <optional>

#include "decision_trees.hpp"
#include "resume_function.hpp"

namespace hotforge::cpu::detail::specializer {
namespace {

constexpr std::size_t kMostTreesInStep = 8;
constexpr llvm::StringRef kLoadOfAWalk = "hotforge.tree_walk";

/// Says how to compute one result for whichever leaf is reached. A plain value type.
struct LeafFormula {
  llvm::Value* common = nullptr;             // Either all leaves have this value,
  std::vector<llvm::Constant*> constants{};  // or each has a constant,
  llvm::Instruction* operation = nullptr;    // or each has an instruction like this one.
  std::vector<LeafFormula> operands{};
};

/// A tree as if it were full, with its nodes from left to right on each level. A plain value type.
struct FullTree {
  const DecisionTree* source;
  std::vector<const DecisionTree::Node*> nodes;  // The root is at 1, and the children of `i` at `2i` and `2i + 1`.
  std::vector<LeafFormula> results{};

  [[nodiscard]] auto leaves() const { return llvm::ArrayRef(nodes).drop_front(nodes.size() / 2); }
};

void Spread(FullTree& full, std::size_t position, const DecisionTree::Node& node, const DecisionTree::Node& parent) {
  const bool is_last_level = 2 * position >= full.nodes.size();
  full.nodes[position] = node.is_leaf() && !is_last_level ? &parent : &node;
  for (std::size_t outcome = 0; outcome < 2 && !is_last_level; ++outcome) {
    Spread(full, 2 * position + outcome, node.is_leaf() ? node : full.source->nodes[node.children.at(outcome)],
           *full.nodes[position]);
  }
}

/// `values` has one value for each leaf.
std::optional<LeafFormula> FormulaFor(const FullTree& tree, llvm::ArrayRef<llvm::Value*> values,
                                      const llvm::DominatorTree& dominators, int levels = 4) {
  auto* const first = llvm::dyn_cast<llvm::Instruction>(values.front());
  if (llvm::all_equal(values) && (first == nullptr || dominators.dominates(first, tree.source->first)))
    return LeafFormula{.common = values.front()};
  LeafFormula formula{.operation = first};
  if (llvm::all_of(values, llvm::IsaPred<llvm::ConstantInt, llvm::ConstantFP>)) {
    for (llvm::Value* value : values) formula.constants.push_back(llvm::cast<llvm::Constant>(value));
    return formula;
  }
  const auto is_like_first = [first](const llvm::Value* value) {
    return llvm::isa<llvm::BinaryOperator, llvm::CastInst>(value) &&
           first->isSameOperationAs(llvm::cast<llvm::Instruction>(value)) &&
           first->getRawSubclassOptionalData() == value->getRawSubclassOptionalData();
  };
  if (levels == 0 || first == nullptr || !llvm::all_of(values, is_like_first)) return std::nullopt;
  for (unsigned position = 0; position < first->getNumOperands(); ++position) {
    std::vector<llvm::Value*> operands;
    for (const auto& [value, leaf] : llvm::zip(values, tree.leaves())) {
      llvm::Value* const operand = llvm::cast<llvm::User>(value)->getOperand(position);
      operands.push_back(leaf->equal.contains(operand) ? leaf->equal.lookup(operand) : operand);
    }
    std::optional<LeafFormula> of_operand = FormulaFor(tree, operands, dominators, levels - 1);
    if (!of_operand) return std::nullopt;
    formula.operands.push_back(*std::move(of_operand));
  }
  return formula;
}

std::optional<FullTree> AsFullTree(const DecisionTree& tree, const llvm::DominatorTree& dominators) {
  FullTree full{&tree, std::vector<const DecisionTree::Node*>(std::size_t{2} << tree.depth)};
  Spread(full, 1, tree.nodes.front(), tree.nodes.front());
  for (std::size_t result = 0; result < full.leaves().front()->results.size(); ++result) {
    std::vector<llvm::Value*> values;
    for (const DecisionTree::Node* leaf : full.leaves()) values.push_back(leaf->results[result]);
    std::optional<LeafFormula> formula = FormulaFor(full, values, dominators);
    if (!formula) return std::nullopt;
    full.results.push_back(*std::move(formula));
  }
  return full;
}

/// Says whether the loads of `next` may be made along with those of the tree before it.
bool MayWalkInStep(const DecisionTree& before, const DecisionTree& next) {
  if (!before.owns_join || next.base != before.base || next.depth != before.depth ||
      next.predicate != before.predicate || next.first->getType() != before.first->getType())
    return false;
  for (const llvm::BasicBlock* block = before.join;;) {
    for (const llvm::Instruction& step : *block) {
      if (&step == next.first) return true;
      if (step.mayHaveSideEffects()) return false;
    }
    block = block->getSingleSuccessor();
    if (block == nullptr || block->getSinglePredecessor() == nullptr) return false;
  }
}

llvm::Constant* TableOf(llvm::Module& module, llvm::ArrayRef<llvm::Constant*> entries) {
  auto* const type = llvm::ArrayType::get(entries.front()->getType(), entries.size());
  auto* const table = new llvm::GlobalVariable(module, type, /*isConstant=*/true, llvm::GlobalValue::PrivateLinkage,
                                               llvm::ConstantArray::get(type, entries), "tree");
  table->setUnnamedAddr(llvm::GlobalValue::UnnamedAddr::Global);
  return table;
}

/// One column of a table, which needs no load if all its entries are equal. It lives only while a walk is written.
class TableColumn {
 public:
  TableColumn(llvm::Module& module, llvm::ArrayRef<llvm::Constant*> entries)
      : first_(entries.front()), table_(llvm::all_equal(entries) ? nullptr : TableOf(module, entries)) {}

  llvm::Value* At(llvm::IRBuilder<>& builder, llvm::Value* index) const {
    if (table_ == nullptr) return first_;
    return builder.CreateLoad(first_->getType(), builder.CreateInBoundsGEP(first_->getType(), table_, index));
  }

 private:
  llvm::Constant* first_;
  llvm::Constant* table_;
};

/// Writes a loop over the levels, just before the first tree, and returns the number of the leaf in each tree. The
/// trees share their tables: with `n` of them, the roots are at `n` to `2n - 1`.
std::vector<llvm::Value*> WriteWalk(llvm::ArrayRef<FullTree> trees) {
  const DecisionTree& like = *trees.front().source;
  llvm::Module& module = *like.first->getModule();
  llvm::IRBuilder<> builder(like.first);
  llvm::Align alignment = like.alignment;
  std::vector<const DecisionTree::Node*> tests(trees.size(), trees.front().nodes[1]);
  for (std::size_t width = 1; width < trees.front().nodes.size() / 2; width *= 2) {
    for (const FullTree& tree : trees) {
      llvm::append_range(tests, llvm::ArrayRef(tree.nodes).slice(width, width));
      alignment = std::min(alignment, tree.source->alignment);
    }
  }
  const auto column = [&](llvm::function_ref<llvm::Constant*(const DecisionTree::Node*)> entry) {
    return TableColumn(module, llvm::to_vector(llvm::map_range(tests, entry)));
  };
  const TableColumn offsets =
      column([&](auto* test) { return llvm::ConstantInt::getSigned(builder.getInt32Ty(), test->offset); });
  const TableColumn thresholds = column([](auto* test) { return test->threshold; });
  const TableColumn for_nans = column([&](auto* test) { return builder.getInt8(test->holds_for_nan ? 1 : 0); });

  llvm::BasicBlock* const before = like.first->getParent();
  llvm::BasicBlock* const loop = before->splitBasicBlock(like.first);
  llvm::BasicBlock* const after = loop->splitBasicBlock(like.first);
  loop->getTerminator()->eraseFromParent();
  builder.SetInsertPoint(loop);
  std::vector<llvm::PHINode*> positions;
  for (std::size_t i = 0; i < trees.size(); ++i)
    positions.emplace_back(builder.CreatePHI(builder.getInt64Ty(), 2))
        ->addIncoming(builder.getInt64(trees.size() + i), before);
  llvm::PHINode* const level = builder.CreatePHI(builder.getInt32Ty(), 2);
  std::vector<llvm::Value*> reached;
  for (llvm::PHINode* position : positions) {
    llvm::LoadInst* const load = builder.CreateAlignedLoad(
        like.first->getType(), builder.CreatePtrAdd(like.base, offsets.At(builder, position)), alignment);
    load->setMetadata(kLoadOfAWalk, llvm::MDNode::get(module.getContext(), {}));
    llvm::Value* const number = builder.CreateFreeze(load);
    llvm::Value* outcome = builder.CreateZExt(
        builder.CreateCmp(like.predicate, number, thresholds.At(builder, position)), builder.getInt8Ty());
    if (number->getType()->isFloatingPointTy()) {
      llvm::Value* const is_nan = builder.CreateZExt(builder.CreateFCmpUNO(number, number), builder.getInt8Ty());
      outcome = builder.CreateOr(outcome, builder.CreateAnd(is_nan, for_nans.At(builder, position)));
    }
    reached.push_back(
        builder.CreateAdd(builder.CreateShl(position, 1), builder.CreateZExt(outcome, builder.getInt64Ty())));
    position->addIncoming(reached.back(), loop);
  }
  llvm::Value* const done = builder.CreateAdd(level, builder.getInt32(1));
  level->addIncoming(builder.getInt32(0), before);
  level->addIncoming(done, loop);
  builder.CreateCondBr(builder.CreateICmpEQ(done, builder.getInt32(like.depth)), after, loop);
  builder.SetInsertPoint(like.first);
  for (std::size_t i = 0; i < trees.size(); ++i)
    reached[i] = builder.CreateSub(reached[i], builder.getInt64((trees.size() + i) << like.depth));
  return reached;
}

llvm::Value* WriteFormula(const LeafFormula& formula, llvm::Value* leaf, llvm::IRBuilder<>& builder) {
  if (formula.common != nullptr) return formula.common;
  if (formula.operands.empty())
    return TableColumn(*builder.GetInsertBlock()->getModule(), formula.constants).At(builder, leaf);
  llvm::Instruction* const written = formula.operation->clone();
  for (const auto& [use, operand] : llvm::zip(written->operands(), formula.operands))
    use.set(WriteFormula(operand, leaf, builder));
  return builder.Insert(written);
}

/// Goes straight from the tree's start to its end, which leaves the tests unreachable.
void Bypass(const FullTree& tree, llvm::Value* leaf) {
  llvm::BasicBlock* const start = tree.source->first->getParent();
  start->splitBasicBlock(tree.source->first);
  start->getTerminator()->eraseFromParent();
  llvm::IRBuilder<> builder(start);
  builder.SetCurrentDebugLocation(tree.source->first->getDebugLoc());
  llvm::SmallVector<llvm::Value*> results;
  for (const LeafFormula& formula : tree.results) results.push_back(WriteFormula(formula, leaf, builder));
  if (tree.source->join == nullptr) {
    results.empty() ? builder.CreateRetVoid() : builder.CreateRet(results.front());
    return;
  }
  for (const auto& [phi, result] : llvm::zip(tree.source->join->phis(), results)) phi.addIncoming(result, start);
  builder.CreateBr(tree.source->join);
}

/// Residual code passes each live value through a phi wherever two edges meet.
void RemovePhisOfOneValue(llvm::Function& function) {
  llvm::removeUnreachableBlocks(function);
  for (llvm::BasicBlock* block : llvm::ReversePostOrderTraversal(&function)) {
    for (llvm::PHINode& phi : llvm::make_early_inc_range(block->phis())) {
      if (!llvm::all_equal(phi.incoming_values())) continue;
      phi.replaceAllUsesWith(phi.getIncomingValue(0));
      phi.eraseFromParent();
    }
  }
}

/// The trees of one function that can be walked by tables, in groups that are walked in step. A plain value type.
struct WalkedTrees {
  llvm::Function* function;
  std::vector<DecisionTree> found{};
  std::vector<std::vector<FullTree>> groups{};
};

}  // namespace

bool WalksTrees(const llvm::Function& function) {
  return llvm::any_of(llvm::instructions(function), [](const llvm::Instruction& instruction) {
    return llvm::isa<llvm::LoadInst>(instruction) && instruction.hasMetadata(kLoadOfAWalk);
  });
}

void WalkTreesByTables(llvm::Module& module, std::size_t least_tests) {
  std::size_t comparisons = 0;
  for (const llvm::Function& function : module)
    comparisons += static_cast<std::size_t>(llvm::count_if(llvm::instructions(function), llvm::IsaPred<llvm::CmpInst>));
  if (comparisons < least_tests) return;

  std::vector<WalkedTrees> all;
  std::size_t tests = 0;
  for (llvm::Function& function : module) {
    if (function.isDeclaration() || IsResumeFunction(function) || function.hasFnAttribute(llvm::Attribute::StrictFP))
      continue;
    RemovePhisOfOneValue(function);
    const llvm::DominatorTree dominators(function);
    WalkedTrees& own = all.emplace_back(WalkedTrees{&function, FindDecisionTrees(function, dominators)});
    for (const DecisionTree& tree : own.found) {
      std::optional<FullTree> full = AsFullTree(tree, dominators);
      if (!full) continue;
      tests += tree.nodes.size() / 2;
      const bool joins = !own.groups.empty() && own.groups.back().size() < kMostTreesInStep &&
                         MayWalkInStep(*own.groups.back().back().source, tree);
      (joins ? own.groups.back() : own.groups.emplace_back()).push_back(*std::move(full));
    }
  }
  if (tests < least_tests) return;
  for (const WalkedTrees& own : all) {
    for (const std::vector<FullTree>& group : own.groups) {
      for (const auto& [tree, leaf] : llvm::zip(group, WriteWalk(group))) Bypass(tree, leaf);
    }
    llvm::EliminateUnreachableBlocks(*own.function);
  }
}

}  // namespace hotforge::cpu::detail::specializer
