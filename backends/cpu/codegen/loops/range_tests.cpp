#include "range_tests.hpp"

#include <llvm/IR/Instructions.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/IR/PatternMatch.h>

namespace hotforge::cpu::detail::loops {
namespace {

/// Says whether a condition compares one value from memory with two bounds.
bool IsRangeTest(llvm::Value* condition) {
  namespace match = llvm::PatternMatch;
  llvm::Value* first = nullptr;
  llvm::Value* second = nullptr;
  if (!match::match(condition, match::m_LogicalOp(match::m_Value(first), match::m_Value(second)))) return false;
  const auto* one = llvm::dyn_cast<llvm::CmpInst>(first);
  const auto* other = llvm::dyn_cast<llvm::CmpInst>(second);
  if (one == nullptr || other == nullptr || one->isEquality() || other->isEquality()) return false;
  return llvm::any_of(one->operand_values(), [other](const llvm::Value* operand) {
    return llvm::isa<llvm::LoadInst>(operand) && llvm::is_contained(other->operand_values(), operand);
  });
}

}  // namespace

void KeepRangeTestsWhole(llvm::Module& module) {
  for (llvm::Function& function : module) {
    for (llvm::BasicBlock& block : function) {
      auto* branch = llvm::dyn_cast<llvm::BranchInst>(block.getTerminator());
      if (branch == nullptr || !branch->isConditional() || !IsRangeTest(branch->getCondition())) continue;
      branch->setMetadata(llvm::LLVMContext::MD_unpredictable,
                          llvm::MDBuilder(module.getContext()).createUnpredictable());
    }
  }
}

}  // namespace hotforge::cpu::detail::loops
