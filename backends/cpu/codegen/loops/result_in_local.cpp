#include "result_in_local.hpp"

#include <llvm/Analysis/AliasAnalysis.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>

#include <optional>

namespace hotforge::cpu::detail::loops {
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

}  // namespace

bool BuildResultInLocal(llvm::Function& adapter) {
  constexpr std::uint64_t kLargestResult = 256;
  llvm::Argument& result = *adapter.getArg(0);
  const std::optional<ResultUse> use = UseOf(result, adapter.getParent()->getDataLayout());
  if (!use || !use->holds_new_memory || use->bytes > kLargestResult) return false;

  llvm::IRBuilder<> builder(&*adapter.getEntryBlock().begin());
  llvm::AllocaInst* local = builder.CreateAlloca(llvm::ArrayType::get(builder.getInt8Ty(), use->bytes));
  local->setAlignment(std::max(use->alignment, llvm::Align(16)));
  result.replaceAllUsesWith(local);
  for (llvm::BasicBlock& block : adapter) {
    if (!llvm::isa<llvm::ReturnInst>(block.getTerminator())) continue;
    builder.SetInsertPoint(block.getTerminator());
    builder.CreateMemCpy(&result, llvm::Align(1), local, local->getAlign(), use->bytes);
  }
  return true;
}

}  // namespace hotforge::cpu::detail::loops
