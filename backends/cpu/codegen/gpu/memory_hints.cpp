#include "memory_hints.hpp"

#include <llvm/Analysis/ScalarEvolution.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Transforms/Utils/LoopUtils.h>

#include "base/device_memory.hpp"

namespace hotforge::cpu::detail::gpu {

llvm::PreservedAnalyses UnrollOverLocals::run(llvm::Loop& loop, llvm::LoopAnalysisManager& /*manager*/,
                                              llvm::LoopStandardAnalysisResults& analyses,
                                              llvm::LPMUpdater& /*updater*/) {
  constexpr std::size_t kMostTrips = 128;  // A thread has 255 registers.
  constexpr std::size_t kMostInstructions = 4096;
  const std::size_t trips = analyses.SE.getSmallConstantTripCount(&loop);
  if (trips == 0 || trips > kMostTrips || llvm::hasUnrollTransformation(&loop) != llvm::TM_Unspecified)
    return llvm::PreservedAnalyses::all();
  std::size_t size = 0;
  bool steps_through_local = false;
  for (llvm::BasicBlock* block : loop.blocks()) {
    size += block->size();
    for (llvm::Instruction& instruction : *block) {
      llvm::Value* const address = llvm::getLoadStorePointerOperand(&instruction);
      steps_through_local |= address != nullptr && llvm::isa<llvm::AllocaInst>(llvm::getUnderlyingObject(address)) &&
                             analyses.SE.hasComputableLoopEvolution(analyses.SE.getSCEV(address), &loop);
    }
  }
  if (steps_through_local && trips * size <= kMostInstructions)
    llvm::addStringMetadataToLoop(&loop, "llvm.loop.unroll.full", 1);
  return llvm::PreservedAnalyses::all();
}

void MarkReadOnlyLoads(llvm::Function& kernel, const device::Job& job) {
  const auto is_read_only = [&](const llvm::Value* object) {
    if (const auto* parameter = llvm::dyn_cast<llvm::Argument>(object))
      return parameter->getParent() == &kernel && !parameter->hasByValAttr() &&
             job.constants.contains(parameter->getArgNo());
    return llvm::isa<llvm::GlobalVariable>(object) && object->getType()->getPointerAddressSpace() == kConstantMemory;
  };
  for (llvm::Function& function : *kernel.getParent()) {
    for (llvm::Instruction& instruction : llvm::instructions(function)) {
      auto* const load = llvm::dyn_cast<llvm::LoadInst>(&instruction);
      if (load == nullptr || !load->isSimple()) continue;
      llvm::SmallVector<const llvm::Value*> objects;
      llvm::getUnderlyingObjects(load->getPointerOperand(), objects, nullptr, /*MaxLookup=*/0);
      if (llvm::all_of(objects, is_read_only))
        load->setMetadata(llvm::LLVMContext::MD_invariant_load, llvm::MDNode::get(load->getContext(), {}));
    }
  }
}

}  // namespace hotforge::cpu::detail::gpu
