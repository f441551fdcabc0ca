#include "wipes.hpp"

#include <llvm/Analysis/AliasAnalysis.h>
#include <llvm/Analysis/MemoryBuiltins.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/CFG.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

namespace hotforge::cpu::detail {
namespace {

bool EndsLife(const llvm::Instruction& instruction, const llvm::Value* object, const llvm::TargetLibraryInfo& library) {
  if (llvm::isa<llvm::ReturnInst, llvm::ResumeInst>(instruction)) return llvm::isa<llvm::AllocaInst>(object);
  const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
  if (call == nullptr) return false;
  const llvm::Value* ended = call->getIntrinsicID() == llvm::Intrinsic::lifetime_end
                                 ? call->getArgOperand(call->arg_size() - 1)
                                 : llvm::getFreedOperand(call, &library);
  return ended != nullptr && llvm::getUnderlyingObject(ended) == object;
}

/// Says whether the object's life ends on every path from `fill`, before anything could read the bytes.
bool IsWipe(const llvm::MemSetInst& fill, llvm::AAResults& aliases, const llvm::TargetLibraryInfo& library) {
  constexpr int kMostInstructions = 500;
  const llvm::MemoryLocation bytes = llvm::MemoryLocation::getForDest(&fill);
  const llvm::Value* object = llvm::getUnderlyingObject(fill.getDest());
  llvm::SmallPtrSet<const llvm::BasicBlock*, 8> reached;
  llvm::SmallVector<const llvm::Instruction*> pending{fill.getNextNode()};
  for (int visited = 0; !pending.empty(); ++visited) {
    const llvm::Instruction* next = pending.pop_back_val();
    if (EndsLife(*next, object, library)) continue;
    if (visited == kMostInstructions || llvm::isa<llvm::ReturnInst, llvm::ResumeInst>(next)) return false;
    if (next->mayReadFromMemory() && llvm::isRefSet(aliases.getModRefInfo(next, bytes))) return false;
    if (!next->isTerminator()) {
      pending.push_back(next->getNextNode());
      continue;
    }
    for (const llvm::BasicBlock* block : llvm::successors(next)) {
      if (reached.insert(block).second) pending.push_back(&block->front());
    }
  }
  return true;
}

}  // namespace

llvm::PreservedAnalyses KeepWipes::run(llvm::Function& function, llvm::FunctionAnalysisManager& analyses) {
  bool changed = false;
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    auto* fill = llvm::dyn_cast<llvm::MemSetInst>(&instruction);
    if (fill == nullptr || fill->isVolatile() ||
        !IsWipe(*fill, analyses.getResult<llvm::AAManager>(function),
                analyses.getResult<llvm::TargetLibraryAnalysis>(function))) {
      continue;
    }
    fill->setVolatile(llvm::ConstantInt::getTrue(function.getContext()));
    changed = true;
  }
  return changed ? llvm::PreservedAnalyses::allInSet<llvm::CFGAnalyses>() : llvm::PreservedAnalyses::all();
}

}  // namespace hotforge::cpu::detail
