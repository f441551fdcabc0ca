#include "restarts.hpp"

#include <llvm/ADT/DenseSet.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IntrinsicInst.h>

#include "base/libm.hpp"
#include "call_planning.hpp"
#include "import/barriers.hpp"

namespace hotforge::cpu::detail::specializer {
namespace {

/// Notes a write through `pointer`, and returns whether a second run of the function could see it.
bool NoteWrite(const llvm::Value* pointer, Version& version) {
  const llvm::Value* const object = llvm::getUnderlyingObject(pointer);
  const auto* const parameter = llvm::dyn_cast<llvm::Argument>(object);
  if (llvm::isa<llvm::AllocaInst>(object) || (parameter != nullptr && parameter->hasByValAttr())) return false;
  if (parameter == nullptr) return version.has_other_effects = true;
  version.written_parameters.insert(parameter->getArgNo());
  return !parameter->hasStructRetAttr();
}

/// Does the same for all that an instruction does. A math function sets `errno` in the same way each time.
bool NoteEffects(const llvm::Instruction& instruction, const BlockCopy& copy, Version& version) {
  const auto* const store = llvm::dyn_cast<llvm::StoreInst>(&instruction);
  if (store != nullptr && store->isSimple()) return NoteWrite(store->getPointerOperand(), version);
  if (!instruction.mayWriteToMemory() || TouchesNoArray(instruction) || IsBarrier(instruction)) return false;
  const auto* const call = llvm::dyn_cast<llvm::CallBase>(&instruction);
  const BlockCopy::Call* const planned = copy.CallAt(instruction);
  const Version* const callee = planned != nullptr ? planned->callee : nullptr;
  const bool is_summed_up = callee != nullptr && callee->is_complete && !IsFork(*call->getCalledOperand());
  if (is_summed_up ? callee->has_other_effects
                   : call == nullptr || call->isVolatile() || !call->onlyAccessesArgMemory()) {
    return version.has_other_effects = true;
  }
  bool is_seen = false;
  for (const auto& [position, argument] : llvm::enumerate(call->args())) {
    const auto number = static_cast<unsigned>(position);
    const bool is_written = is_summed_up ? callee->written_parameters.contains(number)
                                         : argument->getType()->isPtrOrPtrVectorTy() && !call->onlyReadsMemory(number);
    if (is_written) is_seen |= NoteWrite(argument, version);
  }
  return is_seen;
}

}  // namespace

void FindRestart(Version& version) {
  version.restarts = version.may_exit && !version.original->has_musttail_call();
  llvm::DenseSet<const BlockCopy*> with_guards;
  llvm::SetVector<const BlockCopy*> after_effects;
  for (const BlockCopy* copy : version.reached) {
    // What is done on the way to a throw counts only where that is caught.
    const bool is_final = version.original->IsFinal(*copy->block);
    bool has_effects = is_final || copy->block->isEHPad();
    version.has_other_effects |= has_effects && !is_final;
    for (const llvm::Instruction& instruction : copy->instructions()) {
      const BlockCopy::Call* const call = copy->CallAt(instruction);
      const Version* const callee = call != nullptr ? call->callee : nullptr;
      const bool callee_may_exit = callee != nullptr && (callee->may_exit || !callee->is_complete);
      if (callee_may_exit)
        with_guards.insert(copy), version.restarts &= !has_effects && callee->is_complete && callee->restarts;
      has_effects |= !is_final && NoteEffects(instruction, *copy, version);
      if (llvm::is_contained(copy->guarded, &instruction)) with_guards.insert(copy), version.restarts &= !has_effects;
    }
    if (has_effects) after_effects.insert(copy->successors.begin(), copy->successors.end());
  }
  for (std::size_t i = 0; i < after_effects.size(); ++i) {
    const BlockCopy* const copy = after_effects[i];
    if (copy == nullptr) continue;
    version.restarts &= !with_guards.contains(copy);
    after_effects.insert(copy->successors.begin(), copy->successors.end());
  }
}

}  // namespace hotforge::cpu::detail::specializer
