#include "captures.hpp"

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Operator.h>

namespace hotforge::cpu::detail {
namespace {

enum class Effect : std::uint8_t {
  kNone,
  kPassesOn,  // The user's own value is made from the address.
  kCompares,  // The user yields only a difference or an order, which is harmless if both sides are in the object.
  kCaptures,
};

Effect EffectOfArgument(const llvm::CallBase& call, const llvm::Use& use) {
  if (call.isCallee(&use)) return Effect::kNone;
  if (!call.isArgOperand(&use)) return Effect::kCaptures;
  const unsigned position = call.getArgOperandNo(&use);
  const llvm::Function* callee = call.getCalledFunction();
  // OpenMP calls a parallel region's function only before it returns. That function may have constants folded in.
  const bool is_parallel_region =
      callee != nullptr && callee->getName().starts_with("__kmpc_fork_") && llvm::isa<llvm::Function>(use.get());
  const bool is_gathered = call.getIntrinsicID() == llvm::Intrinsic::masked_gather && position == 0;
  if (call.doesNotCapture(position) || is_parallel_region || is_gathered) return Effect::kNone;
  // A function that writes nothing and throws nothing can only return the address, as `memchr` does.
  return call.onlyReadsMemory() && call.doesNotThrow() ? Effect::kPassesOn : Effect::kCaptures;
}

Effect EffectOf(const llvm::Use& use) {
  const llvm::User* user = use.getUser();
  if (const auto* call = llvm::dyn_cast<llvm::CallBase>(user)) return EffectOfArgument(*call, use);
  if (llvm::isa<llvm::LoadInst, llvm::BlockAddress, llvm::BranchInst, llvm::SwitchInst>(user)) return Effect::kNone;
  if (const auto* global = llvm::dyn_cast<llvm::GlobalValue>(user)) {
    return global->getName().starts_with("llvm.") ? Effect::kNone : Effect::kCaptures;
  }
  const bool subtracts_addresses = llvm::isa<llvm::SubOperator>(user) && llvm::isa<llvm::Instruction>(user) &&
                                   llvm::all_of(user->operands(), llvm::IsaPred<llvm::PtrToIntOperator>);
  if (subtracts_addresses || llvm::isa<llvm::ICmpInst>(user)) return Effect::kCompares;
  const bool computes =
      llvm::isa<llvm::Constant, llvm::GetElementPtrInst, llvm::CastInst, llvm::BinaryOperator, llvm::PHINode,
                llvm::SelectInst, llvm::FreezeInst, llvm::InsertElementInst, llvm::ExtractElementInst,
                llvm::ShuffleVectorInst, llvm::InsertValueInst, llvm::ExtractValueInst>(user);
  return computes ? Effect::kPassesOn : Effect::kCaptures;
}

}  // namespace

bool MayBeCaptured(const llvm::GlobalObject& object) {
  object.removeDeadConstantUsers();
  llvm::SetVector<const llvm::Value*> derived;
  llvm::SmallVector<const llvm::Value*> compared_with;
  derived.insert(&object);
  for (std::size_t i = 0; i < derived.size(); ++i) {
    for (const llvm::Use& use : derived[i]->uses()) {
      const Effect effect = EffectOf(use);
      // An address that is used as an index may lead outside the object.
      const bool is_index = llvm::isa<llvm::GEPOperator>(use.getUser()) && use.getOperandNo() > 0;
      if (effect == Effect::kCaptures || is_index) return true;
      if (effect == Effect::kPassesOn) derived.insert(use.getUser());
      // A difference of two addresses may be a constant, or may have been taken apart into other arithmetic.
      const bool combines = llvm::Instruction::isBinaryOp(llvm::Operator::getOpcode(use.getUser()));
      if (effect == Effect::kCompares || combines)
        compared_with.push_back(use.getUser()->getOperand(1 - use.getOperandNo()));
    }
  }
  return llvm::any_of(compared_with, [&](const llvm::Value* other) {
    return !derived.contains(other) && !llvm::isa<llvm::ConstantData>(other);
  });
}

llvm::SmallVector<const llvm::BlockAddress*> LabelsIn(const llvm::GlobalObject& object) {
  llvm::SmallVector<const llvm::BlockAddress*> labels;
  const auto* function = llvm::dyn_cast<llvm::Function>(&object);
  if (function == nullptr) return labels;
  for (const llvm::BasicBlock& block : *function) {
    if (const llvm::BlockAddress* label = llvm::BlockAddress::lookup(&block)) labels.push_back(label);
  }
  return labels;
}

bool LabelMayBeCaptured(const llvm::GlobalObject& object) {
  // These are the labels, the places that hold one, and all that is computed or loaded from either.
  llvm::SetVector<const llvm::Value*> related;
  for (const llvm::BlockAddress* label : LabelsIn(object)) related.insert(label);
  const auto is_kept_locally = [&related](const llvm::Value* address) {
    const llvm::Value* place = llvm::getUnderlyingObject(address, /*MaxLookup=*/0);
    related.insert(place);
    return llvm::isa<llvm::AllocaInst>(place);
  };
  for (std::size_t i = 0; i < related.size(); ++i) {
    for (const llvm::Use& use : related[i]->uses()) {
      const llvm::User* user = use.getUser();
      if (const auto* store = llvm::dyn_cast<llvm::StoreInst>(user)) {
        if (use.getOperandNo() == 0 && !is_kept_locally(store->getPointerOperand())) return true;
      } else if (const auto* copy = llvm::dyn_cast<llvm::MemTransferInst>(user)) {
        if (use.getOperandNo() == 1 && !is_kept_locally(copy->getRawDest())) return true;
      } else if (llvm::isa<llvm::LoadInst, llvm::GlobalVariable>(user) || EffectOf(use) == Effect::kPassesOn) {
        related.insert(user);
      } else if (!llvm::isa<llvm::IndirectBrInst>(user) && EffectOf(use) == Effect::kCaptures) {
        return true;
      }
    }
  }
  return false;
}

}  // namespace hotforge::cpu::detail
