#include <llvm/Analysis/AliasAnalysis.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/IR/PatternMatch.h>

#include <optional>

#include "ir.hpp"

// An interpreter evaluates each operand afresh, where a person would use a variable or a single test. These two steps
// let LLVM close that gap in a loop over rows.
namespace hotforge::cpu::detail {
namespace {

/// How a function uses the storage for its result.
struct ResultUse {
  std::uint64_t bytes = 0;
  llvm::Align alignment;
  bool holds_new_memory = false;
};

/// Returns nothing unless the storage is only read and written, at offsets that are known.
std::optional<ResultUse> UseOf(const llvm::Argument& result, const llvm::DataLayout& layout) {
  ResultUse found;
  llvm::SmallVector<std::pair<const llvm::Value*, std::uint64_t>> places{{&result, 0}};
  while (!places.empty()) {
    const auto [place, offset] = places.pop_back_val();
    for (const llvm::User* user : place->users()) {
      const auto* step = llvm::dyn_cast<llvm::GEPOperator>(user);
      if (llvm::APInt more(64, 0); step != nullptr && step->accumulateConstantOffset(layout, more) && more.isIntN(16)) {
        places.emplace_back(step, offset + more.getZExtValue());
        continue;
      }
      const auto* store = llvm::dyn_cast<llvm::StoreInst>(user);
      const auto* load = llvm::dyn_cast<llvm::LoadInst>(user);
      const auto* fill = llvm::dyn_cast<llvm::MemSetInst>(user);
      if ((store != nullptr ? store->getValueOperand() : user)->getType()->isScalableTy()) return std::nullopt;
      if (store != nullptr && store->isSimple() && store->getValueOperand() != place) {
        found.bytes =
            std::max<std::uint64_t>(found.bytes, offset + layout.getTypeStoreSize(store->getValueOperand()->getType()));
        found.alignment = std::max(found.alignment, store->getAlign());
        found.holds_new_memory |= llvm::isNoAliasCall(store->getValueOperand());
      } else if (load != nullptr && load->isSimple()) {
        found.bytes = std::max<std::uint64_t>(found.bytes, offset + layout.getTypeStoreSize(load->getType()));
        found.alignment = std::max(found.alignment, load->getAlign());
      } else if (fill != nullptr && !fill->isVolatile() && llvm::isa<llvm::ConstantInt>(fill->getLength())) {
        found.bytes = std::max(found.bytes, offset + llvm::cast<llvm::ConstantInt>(fill->getLength())->getZExtValue());
        found.alignment = std::max(found.alignment, fill->getDestAlign().valueOrOne());
      } else {
        return std::nullopt;
      }
    }
  }
  return found;
}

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

bool BuildResultInLocal(llvm::Function& entry) {
  constexpr std::uint64_t kMostBytes = 256;
  llvm::Argument& result = *entry.getArg(0);
  const std::optional<ResultUse> use = UseOf(result, entry.getParent()->getDataLayout());
  if (!use || !use->holds_new_memory || use->bytes > kMostBytes) return false;

  llvm::IRBuilder<> builder(&*entry.getEntryBlock().begin());
  llvm::AllocaInst* local = builder.CreateAlloca(llvm::ArrayType::get(builder.getInt8Ty(), use->bytes));
  local->setAlignment(std::max(use->alignment, llvm::Align(16)));
  result.replaceAllUsesWith(local);
  for (llvm::BasicBlock& block : entry) {
    if (!llvm::isa<llvm::ReturnInst>(block.getTerminator())) continue;
    builder.SetInsertPoint(block.getTerminator());
    builder.CreateMemCpy(&result, llvm::Align(1), local, local->getAlign(), use->bytes);
  }
  return true;
}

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

}  // namespace hotforge::cpu::detail
