#include "loop_jumps.hpp"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/PatternMatch.h>

namespace hotforge::plugin {

Jumps::Jumps(llvm::ArrayRef<llvm::Value*> pcs) {
  for (llvm::Value* pc : pcs) positions_.insert(PositionOf(pc));
}

llvm::Value* Jumps::PositionOf(llvm::Value* pc) {
  auto* element = llvm::dyn_cast<llvm::GetElementPtrInst>(pc);
  if (element == nullptr || element->hasAllConstantIndices() ||
      llvm::isa<llvm::PHINode>(llvm::getUnderlyingObject(element))) {
    return pc;
  }
  llvm::Value* const index = *llvm::find_if_not(element->indices(), llvm::IsaPred<llvm::Constant>);
  return llvm::isa<llvm::CastInst>(index) ? llvm::cast<llvm::User>(index)->getOperand(0) : index;
}

bool Jumps::IsStep(llvm::Value* position) const { return positions_.contains(position) || IsMadeByAStep(position); }

bool Jumps::IsMadeByAStep(llvm::Value* position) const {
  llvm::SmallPtrSet<llvm::Value*, 16> seen;
  return FollowsEarlier(position, seen);
}

bool Jumps::FollowsEarlier(llvm::Value* position, llvm::SmallPtrSetImpl<llvm::Value*>& seen) const {
  const auto follows = [&](llvm::Value* from) {
    return positions_.contains(from) || !seen.insert(from).second || FollowsEarlier(from, seen);
  };
  if (auto* phi = llvm::dyn_cast<llvm::PHINode>(position)) return llvm::all_of(phi->incoming_values(), follows);
  if (auto* step = llvm::dyn_cast<llvm::GetElementPtrInst>(position)) {
    llvm::APInt bytes(64, 0);
    return step->accumulateConstantOffset(step->getDataLayout(), bytes) && bytes.isNonNegative() &&
           follows(step->getPointerOperand());
  }
  namespace match = llvm::PatternMatch;
  llvm::Value* from = nullptr;
  return match::match(position, match::m_Add(match::m_Value(from), match::m_StrictlyPositive())) && follows(from);
}

}  // namespace hotforge::plugin
