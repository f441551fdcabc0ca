#include "lanes.hpp"

#include <llvm/Analysis/IVDescriptors.h>
#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>

#include <optional>

#include "base/libm.hpp"

namespace hotforge::cpu::detail::loops {
namespace {

/// Returns how many elements a load or a store moves, either way, with each step of `loop`.
std::optional<std::uint64_t> StrideOf(llvm::Instruction& access, const llvm::Loop& loop,
                                      llvm::ScalarEvolution& evolution) {
  const llvm::SCEV* address = evolution.getSCEV(llvm::getLoadStorePointerOperand(&access));
  while (!evolution.isLoopInvariant(address, &loop)) {
    const auto* recurrence = llvm::dyn_cast<llvm::SCEVAddRecExpr>(address);
    const auto* step =
        recurrence != nullptr ? llvm::dyn_cast<llvm::SCEVConstant>(recurrence->getStepRecurrence(evolution)) : nullptr;
    if (step == nullptr) return std::nullopt;
    if (recurrence->getLoop() == &loop) {
      const llvm::TypeSize bytes =
          access.getModule()->getDataLayout().getTypeAllocSize(llvm::getLoadStoreType(&access));
      return llvm::divideCeil(step->getAPInt().abs().getLimitedValue(UINT32_MAX),
                              std::max<std::uint64_t>(bytes.getKnownMinValue(), 1));
    }
    address = recurrence->getStart();
  }
  return 0;
}

}  // namespace

llvm::SmallVector<llvm::Instruction*> InstructionsOf(const llvm::Loop& loop) {
  llvm::SmallVector<llvm::Instruction*> instructions;
  for (llvm::BasicBlock* block : loop.blocks()) llvm::append_range(instructions, llvm::make_pointer_range(*block));
  return instructions;
}

bool DividesOrTakesRoot(const llvm::Instruction* instruction) {
  const auto* const call = llvm::dyn_cast<llvm::IntrinsicInst>(instruction);
  return instruction->getOpcode() == llvm::Instruction::FDiv ||
         (call != nullptr && call->getIntrinsicID() == llvm::Intrinsic::sqrt);
}

bool FillsLanes(llvm::Loop& loop, llvm::ScalarEvolution& evolution, std::uint64_t most_elements) {
  const auto can_be_split = [&](llvm::PHINode& phi) {
    llvm::InductionDescriptor counter;
    llvm::RecurrenceDescriptor sum;
    return llvm::InductionDescriptor::isInductionPHI(&phi, &loop, &evolution, counter) ||
           (llvm::RecurrenceDescriptor::isReductionPHI(&phi, &loop, sum) && !sum.hasExactFPMath());
  };
  const auto has_vector_form = [&](llvm::Instruction* instruction) {
    if (instruction->getType()->isVectorTy() || llvm::isa<llvm::SwitchInst>(instruction)) return false;
    if (llvm::isa<llvm::CallBase>(instruction))
      return llvm::isa<llvm::IntrinsicInst>(instruction) && TouchesNoArray(*instruction);
    if (!llvm::isa<llvm::LoadInst, llvm::StoreInst>(instruction)) return true;
    const std::optional<std::uint64_t> stride = StrideOf(*instruction, loop, evolution);
    return stride && *stride <= most_elements && (*stride > 0 || llvm::isa<llvm::LoadInst>(instruction));
  };
  return loop.isLoopSimplifyForm() && loop.getExitingBlock() != nullptr &&
         llvm::all_of(loop.getHeader()->phis(), can_be_split) && llvm::all_of(InstructionsOf(loop), has_vector_form);
}

bool HasWideStride(const llvm::Loop& loop, llvm::ScalarEvolution& evolution, std::uint64_t most_elements) {
  return llvm::any_of(InstructionsOf(loop), [&](llvm::Instruction* instruction) {
    return llvm::isa<llvm::LoadInst, llvm::StoreInst>(instruction) &&
           StrideOf(*instruction, loop, evolution) > most_elements;
  });
}

}  // namespace hotforge::cpu::detail::loops
