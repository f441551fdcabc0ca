#include "unread_addresses.hpp"

#include <llvm/ADT/MapVector.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>

#include <optional>

namespace hotforge::cpu::detail::specializer {
namespace {

/// Some bytes of a variable. All of them are meant if the offset is not known.
struct Span {
  std::optional<std::int64_t> offset;
  std::int64_t size;

  [[nodiscard]] bool Overlaps(const Span& other) const {
    return !offset || !other.offset || (*offset < *other.offset + other.size && *other.offset < *offset + size);
  }
};

/// All that a function does with one variable.
struct VariableUses {
  llvm::SmallVector<Span> reads;
  llvm::SmallVector<llvm::StoreInst*> stores_of_address;
  bool escapes = false;
};

/// Says which bytes of which variable each store writes.
using Destinations = llvm::DenseMap<const llvm::StoreInst*, std::pair<const llvm::AllocaInst*, Span>>;

VariableUses UsesOf(llvm::AllocaInst& variable, Destinations& destinations) {
  const llvm::DataLayout& layout = variable.getModule()->getDataLayout();
  const auto span_of = [&layout](llvm::Type* type, std::optional<std::int64_t> offset) {
    return Span{type->isScalableTy() ? std::nullopt : offset,
                static_cast<std::int64_t>(layout.getTypeStoreSize(type).getKnownMinValue())};
  };
  VariableUses uses;
  llvm::SmallVector<std::pair<llvm::Value*, std::optional<std::int64_t>>> addresses{{&variable, 0}};
  while (!addresses.empty() && !uses.escapes) {
    const auto [address, offset] = addresses.pop_back_val();
    for (llvm::Use& use : address->uses()) {
      auto* const user = llvm::cast<llvm::Instruction>(use.getUser());
      auto* const store = llvm::dyn_cast<llvm::StoreInst>(user);
      if (auto* step = llvm::dyn_cast<llvm::GetElementPtrInst>(user)) {
        llvm::APInt more(64, 0);
        const bool is_known = offset && step->accumulateConstantOffset(layout, more) && more.isSignedIntN(32);
        addresses.emplace_back(step, is_known ? std::optional(*offset + more.getSExtValue()) : std::nullopt);
      } else if (user->isVolatile() || user->isAtomic()) {
        uses.escapes = true;
      } else if (llvm::isa<llvm::LoadInst>(user)) {
        uses.reads.push_back(span_of(user->getType(), offset));
      } else if (store != nullptr && use.getOperandNo() == 0) {
        uses.stores_of_address.push_back(store);
      } else if (store != nullptr) {
        destinations[store] = {&variable, span_of(store->getValueOperand()->getType(), offset)};
      } else if (llvm::isa<llvm::MemTransferInst>(user) && use.getOperandNo() == 1) {
        const auto* length = llvm::dyn_cast<llvm::ConstantInt>(user->getOperand(2));
        uses.reads.push_back(length != nullptr
                                 ? Span{offset, static_cast<std::int64_t>(length->getLimitedValue(INT32_MAX))}
                                 : Span{std::nullopt, 0});
      } else {
        uses.escapes |= !llvm::isa<llvm::MemIntrinsic, llvm::ICmpInst>(user) && !user->isLifetimeStartOrEnd();
      }
    }
  }
  return uses;
}

}  // namespace

llvm::PreservedAnalyses RemoveUnreadAddresses::run(llvm::Function& function,
                                                   llvm::FunctionAnalysisManager& /*analyses*/) {
  Destinations destinations;
  llvm::MapVector<const llvm::AllocaInst*, VariableUses> variables;
  for (llvm::Instruction& instruction : function.getEntryBlock()) {
    if (auto* variable = llvm::dyn_cast<llvm::AllocaInst>(&instruction))
      variables[variable] = UsesOf(*variable, destinations);
  }
  const auto is_unread = [&](const llvm::StoreInst* store) {
    const auto destination = destinations.find(store);
    if (destination == destinations.end()) return false;
    const VariableUses& holder = variables[destination->second.first];
    return !holder.escapes &&
           llvm::none_of(holder.reads, [&](const Span& read) { return read.Overlaps(destination->second.second); });
  };
  for (bool changed = true; std::exchange(changed, false);) {
    for (auto& [variable, uses] : variables) {
      if (!uses.escapes && !llvm::all_of(uses.stores_of_address, is_unread)) changed = uses.escapes = true;
    }
  }
  llvm::SmallVector<llvm::StoreInst*> unread;
  for (const auto& [variable, uses] : variables) {
    if (!uses.escapes) llvm::append_range(unread, uses.stores_of_address);
  }
  if (unread.empty()) return llvm::PreservedAnalyses::all();
  for (llvm::StoreInst* store : unread) store->eraseFromParent();
  llvm::PreservedAnalyses preserved;
  preserved.preserveSet<llvm::CFGAnalyses>();
  return preserved;
}

}  // namespace hotforge::cpu::detail::specializer
