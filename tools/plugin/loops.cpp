#include "loops.hpp"

#include <llvm/ADT/DepthFirstIterator.h>
#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Local.h>

#include "copyable.hpp"
#include "marked_function.hpp"
#include "marked_handlers.hpp"
#include "select.hpp"

namespace hotforge::plugin {
namespace {

constexpr llvm::StringRef kMarkerName = "hotforge_loop_marker";

std::vector<llvm::CallInst*> MarkersIn(llvm::Function& function) {
  std::vector<llvm::CallInst*> markers;
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
    if (call != nullptr && call->getCalledOperand()->getName() == kMarkerName) markers.push_back(call);
  }
  return markers;
}

bool IsOnCycle(const llvm::Instruction* marker) {
  const llvm::BasicBlock* const home = marker->getParent();
  return llvm::any_of(llvm::depth_first(home), [home](const llvm::BasicBlock* block) {
    return llvm::is_contained(llvm::successors(block), home);
  });
}

bool EndsInMustTailCall(const llvm::BasicBlock& block) { return block.getTerminatingMustTailCall() != nullptr; }

}  // namespace

bool HasMarkers(const llvm::Module& module) { return module.getFunction(kMarkerName) != nullptr; }

void PrepareMarkers(llvm::Module& module) {
  llvm::Function* const marker = module.getFunction(kMarkerName);
  if (marker == nullptr) return;
  marker->setMemoryEffects(llvm::MemoryEffects::inaccessibleMemOnly());
  marker->setDoesNotThrow();
  marker->setWillReturn();
  llvm::SetVector<llvm::Function*> reached{};
  reached.insert(marker);
  for (std::size_t i = 0; i < reached.size(); ++i) {
    for (llvm::User* user : llvm::to_vector(reached[i]->users())) {
      auto* call = llvm::dyn_cast<llvm::CallBase>(user);
      if (call == nullptr || call->getCalledOperand() != reached[i]) continue;
      if (i == 0 && llvm::isa<llvm::InvokeInst>(call)) call = llvm::changeToCall(llvm::cast<llvm::InvokeInst>(call));
      llvm::Function& caller = *call->getFunction();
      if (caller.hasFnAttribute(llvm::Attribute::NoInline) || llvm::any_of(caller, EndsInMustTailCall)) continue;
      if (IsOnCycle(call)) {
        if (!caller.hasFnAttribute(llvm::Attribute::AlwaysInline)) caller.addFnAttr(llvm::Attribute::NoInline);
      } else if (llvm::none_of(MarkersIn(caller), IsOnCycle)) {
        reached.insert(&caller);
      }
    }
  }
  for (llvm::Function* helper : llvm::drop_begin(reached)) {
    if (!helper->hasFnAttribute(llvm::Attribute::NoInline)) helper->addFnAttr(llvm::Attribute::AlwaysInline);
  }
}

std::vector<std::unique_ptr<MarkedInterpreter>> TakeInterpreters(llvm::Module& module, bool only_stripped) {
  std::vector<std::unique_ptr<MarkedInterpreter>> interpreters;
  llvm::Function* const marker = module.getFunction(kMarkerName);
  if (marker == nullptr) return interpreters;
  const llvm::Function* missed = nullptr;
  for (llvm::Function* function : llvm::to_vector(llvm::make_pointer_range(module))) {
    if (only_stripped || function->hasOptNone() || function->isDeclarationForLinker() || MarkersIn(*function).empty())
      continue;
    llvm::EliminateUnreachableBlocks(*function);
    const std::vector<llvm::CallInst*> markers = MarkersIn(*function);
    if (markers.empty()) continue;
    const bool can_be_copied =
        ObstacleToCopying(*function) == cpu::detail::Obstacle::kNone && BytesAfterMarker(*function).has_value();
    std::unique_ptr<MarkedInterpreter> taken = can_be_copied ? TakeHandlers(*markers.front()) : nullptr;
    if (!taken && can_be_copied && llvm::any_of(markers, IsOnCycle))
      taken = std::make_unique<MarkedFunction>(*function, markers);
    taken ? interpreters.push_back(std::move(taken)) : void(missed = function);
  }
  if (missed != nullptr && interpreters.empty()) {
    module.getContext().diagnose(llvm::DiagnosticInfoOptimizationFailure(
        *missed, missed->getSubprogram(),
        "hotforge: HOTFORGE_LOOP has no effect here; put it in a dispatch loop, or in a handler that takes pc as a "
        "parameter and ends in a tail call, and in a function that could be a kernel"));
  }
  for (llvm::Function& function : module) RemoveMarkers(function);
  if (marker->use_empty()) marker->eraseFromParent();
  return interpreters;
}

void RemoveMarkers(llvm::Function& function) {
  for (llvm::CallInst* marker : MarkersIn(function)) marker->eraseFromParent();
}

}  // namespace hotforge::plugin
