#include "invariant_plan.hpp"

#include <llvm/Analysis/CFG.h>
#include <llvm/Analysis/LoopIterator.h>
#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Module.h>

#include <map>

#include "base/libm.hpp"

namespace hotforge::cpu::detail::loops {

InvariantPlan::InvariantPlan(llvm::Loop& loop, llvm::LoopInfo& loops, const llvm::DominatorTree& dominators,
                             llvm::ScalarEvolution& evolution, llvm::AAResults& aliases)
    : loop_(loop), dominators_(dominators), evolution_(evolution), aliases_(aliases) {
  llvm::LoopBlocksRPO blocks(&loop);
  blocks.perform(&loops);
  if (llvm::containsIrreducibleCFG<const llvm::BasicBlock*>(blocks, loops)) return;
  for (llvm::BasicBlock* block : blocks) llvm::append_range(in_order, llvm::make_pointer_range(*block));
  llvm::copy_if(in_order, std::back_inserter(writers_),
                [](llvm::Instruction* instruction) { return instruction->mayWriteToMemory(); });
  const llvm::SCEV* const count =
      evolution.getExitCount(&loop, loop.getLoopLatch(), llvm::ScalarEvolution::SymbolicMaximum);
  if (!llvm::isa<llvm::SCEVCouldNotCompute>(count) && evolution.getTypeSizeInBits(count->getType()) <= 64)
    iterations_after_first = count;
  // Each load that is given up may leave another store with no known address.
  for (std::size_t before = SIZE_MAX; std::exchange(before, overwritten_.size()) != overwritten_.size();) {
    FindHoisted();
    for (llvm::Instruction* instruction : hoisted) {
      if (llvm::isa<llvm::LoadInst>(instruction) && IsOverwritten(*instruction)) overwritten_.insert(instruction);
    }
  }
}

void InvariantPlan::FindHoisted() {
  hoisted.clear();
  first_loads.clear();
  std::map<std::pair<const llvm::SCEV*, const llvm::Type*>, const llvm::SCEV*> by_address;
  const auto is_invariant = [this](llvm::Value* value) {
    return loop_.isLoopInvariant(value) || hoisted.contains(llvm::cast<llvm::Instruction>(value));
  };
  for (llvm::Instruction* instruction : in_order) {
    const bool always_runs = dominators_.dominates(instruction->getParent(), loop_.getLoopLatch());
    if (instruction->isTerminator()) {
      if (!loop_.isLoopExiting(instruction->getParent())) continue;
      const auto* branch = llvm::dyn_cast<llvm::BranchInst>(instruction);
      if (!always_runs || branch == nullptr || !is_invariant(branch->getCondition())) return;
      hoisted.insert(instruction);
      continue;
    }
    const bool is_math = instruction->mayWriteToMemory() && TouchesNoArray(*instruction);
    if (!llvm::isGuaranteedToTransferExecutionToSuccessor(instruction) && !is_math) return;
    if (!always_runs || llvm::isa<llvm::PHINode>(instruction) ||
        !llvm::all_of(instruction->operand_values(), is_invariant))
      continue;
    auto* const load = llvm::dyn_cast<llvm::LoadInst>(instruction);
    if (load == nullptr) {
      if (!instruction->mayReadFromMemory() && llvm::isSafeToSpeculativelyExecute(instruction))
        hoisted.insert(instruction);
    } else if (const std::optional<Stride> stride = overwritten_.contains(load) ? std::nullopt : StrideOf(*load)) {
      hoisted.insert(load);
      if (load->getType()->isIntOrPtrTy()) {
        first_loads[load] =
            by_address.try_emplace({stride->start, load->getType()}, evolution_.getUnknown(load)).first->second;
      }
    }
  }
}

std::optional<InvariantPlan::Stride> InvariantPlan::StrideOf(llvm::Instruction& access) const {
  constexpr unsigned kMostBitsInAStep = 16;
  llvm::Value* const pointer = llvm::getLoadStorePointerOperand(&access);
  if (pointer == nullptr || pointer->getType()->getPointerAddressSpace() != 0 || access.isVolatile() ||
      access.isAtomic() || llvm::getLoadStoreType(&access)->isScalableTy())
    return std::nullopt;
  const llvm::SCEV* const address = llvm::SCEVParameterRewriter::rewrite(
      evolution_.getSCEV(pointer), evolution_, const_cast<llvm::ValueToSCEVMapTy&>(first_loads));
  // ScalarEvolution still takes the loads to vary, so it keeps them apart from the recurrence that they are added to.
  const auto* const sum = llvm::dyn_cast<llvm::SCEVAddExpr>(address);
  llvm::SmallVector<const llvm::SCEV*> terms =
      llvm::to_vector(sum != nullptr ? sum->operands() : llvm::ArrayRef(address));
  std::int64_t step = 0;
  for (const llvm::SCEV*& term : terms) {
    const auto* const recurrence = llvm::dyn_cast<llvm::SCEVAddRecExpr>(term);
    if (recurrence != nullptr && recurrence->getLoop() == &loop_) {
      const auto* const number = llvm::dyn_cast<llvm::SCEVConstant>(recurrence->getStepRecurrence(evolution_));
      if (number == nullptr || !number->getAPInt().isSignedIntN(kMostBitsInAStep) || iterations_after_first == nullptr)
        return std::nullopt;
      step += number->getAPInt().getSExtValue();
      term = recurrence->getStart();
    }
    const auto varies = [this](const llvm::SCEV* part) {
      if (const auto* inner = llvm::dyn_cast<llvm::SCEVAddRecExpr>(part)) return inner->getLoop() == &loop_;
      const auto* leaf = llvm::dyn_cast<llvm::SCEVUnknown>(part);
      return llvm::isa<llvm::SCEVUDivExpr>(part) ||
             (leaf != nullptr && !loop_.isLoopInvariant(leaf->getValue()) &&
              !hoisted.contains(llvm::cast<llvm::Instruction>(leaf->getValue())));
    };
    if (llvm::SCEVExprContains(term, varies)) return std::nullopt;
  }
  const auto bytes =
      access.getModule()->getDataLayout().getTypeStoreSize(llvm::getLoadStoreType(&access)).getFixedValue();
  return Stride{evolution_.getAddExpr(terms), static_cast<std::int64_t>(bytes), step};
}

bool InvariantPlan::MayWrite(llvm::Instruction& writer, llvm::Instruction& access) const {
  const llvm::Value* const pointer = llvm::getLoadStorePointerOperand(&access);
  // A math function writes only `errno`, whose address comes from a call.
  if (TouchesNoArray(writer))
    return !llvm::isAssumeLikeIntrinsic(&writer) && llvm::isa<llvm::CallBase>(llvm::getUnderlyingObject(pointer));
  // With no size, the answer holds between any two iterations. Scopes may hold only within one.
  const auto anywhere = [](llvm::Instruction& instruction) {
    llvm::AAMDNodes only_type;
    only_type.TBAA = instruction.getMetadata(llvm::LLVMContext::MD_tbaa);
    return llvm::MemoryLocation::getBeforeOrAfter(llvm::getLoadStorePointerOperand(&instruction), only_type);
  };
  const auto* const store = llvm::dyn_cast<llvm::StoreInst>(&writer);
  return store != nullptr && store->isSimple() ? !aliases_.isNoAlias(anywhere(writer), anywhere(access))
                                               : llvm::isModSet(aliases_.getModRefInfo(&writer, anywhere(access)));
}

bool InvariantPlan::NeedCheck(llvm::Instruction& writer, llvm::Instruction& other) const {
  const std::optional<Stride> one = StrideOf(writer);
  const std::optional<Stride> two = StrideOf(other);
  if (!one || !two || !MayWrite(writer, other)) return false;
  return one->step != 0 || two->step != 0 ||
         !llvm::isa<llvm::SCEVConstant>(evolution_.getMinusSCEV(one->start, two->start));
}

/// Says whether a write cannot be checked against the load, or is sure to meet it.
bool InvariantPlan::IsOverwritten(llvm::Instruction& load) const {
  const std::optional<Stride> read = StrideOf(load);
  return llvm::any_of(writers_, [&](llvm::Instruction* writer) {
    if (!MayWrite(*writer, load)) return false;
    const std::optional<Stride> written = StrideOf(*writer);
    if (!read || !written) return true;
    const auto* const distance =
        llvm::dyn_cast<llvm::SCEVConstant>(evolution_.getMinusSCEV(read->start, written->start));
    return distance != nullptr && distance->getAPInt().sgt(-read->bytes) && distance->getAPInt().slt(written->bytes);
  });
}

}  // namespace hotforge::cpu::detail::loops
