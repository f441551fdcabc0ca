#include "wipes.hpp"

#include <llvm/Analysis/AliasAnalysis.h>
#include <llvm/Analysis/MemoryBuiltins.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/CFG.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

#include "barriers.hpp"

namespace hotforge::cpu::detail {
namespace {

constexpr llvm::StringRef kFillsResult = "hotforge.fills_result";

/// Says whether the call is a `memset`, or of a function that was not inlined and reads no memory.
bool IsFill(const llvm::CallInst& call) {
  if (call.hasMetadata(kFillsResult)) return false;
  return llvm::isa<llvm::MemSetInst>(call) || (!llvm::isa<llvm::IntrinsicInst>(call) && call.onlyWritesMemory());
}

/// Follows the paths to and from one fill. It is a local variable.
class WipeTest {
 public:
  WipeTest(const llvm::CallInst& fill, const llvm::MemoryLocation& bytes, llvm::AAResults& aliases,
           const llvm::TargetLibraryInfo& library)
      : fill_(fill),
        aliases_(aliases),
        library_(library),
        bytes_(bytes),
        object_(llvm::getUnderlyingObject(bytes.Ptr)) {}

  /// A fill that only initializes unused members is dead too, and keeping it would keep its local in memory.
  [[nodiscard]] bool IsWipe() const {
    const auto is_read = [this](const llvm::Instruction& next) {
      const bool leaves = llvm::isa<llvm::ReturnInst, llvm::ResumeInst>(next) && !llvm::isa<llvm::AllocaInst>(object_);
      return leaves || (next.mayReadFromMemory() && llvm::isRefSet(aliases_.getModRefInfo(&next, bytes_)));
    };
    const auto is_written = [this](const llvm::Instruction& earlier) {
      return earlier.mayWriteToMemory() && llvm::isModSet(aliases_.getModRefInfo(&earlier, bytes_));
    };
    const bool is_new = llvm::isa<llvm::AllocaInst>(object_) || llvm::isNoAliasCall(object_);
    return !MayMeet(is_read, /*forward=*/true) && (!is_new || MayMeet(is_written, /*forward=*/false));
  }

 private:
  /// Says whether a path from the fill may have such an instruction, within the object's life.
  [[nodiscard]] bool MayMeet(llvm::function_ref<bool(const llvm::Instruction&)> is_wanted, bool forward) const {
    constexpr int kMostInstructions = 500;
    llvm::SmallPtrSet<const llvm::BasicBlock*, 8> reached;
    llvm::SmallVector<const llvm::Instruction*> pending{&fill_};
    for (int visited = 0; !pending.empty(); ++visited) {
      const llvm::Instruction& current = *pending.pop_back_val();
      if (BoundsLife(current)) continue;
      if (visited == kMostInstructions || (&current != &fill_ && is_wanted(current))) return true;
      const auto enter = [&](const llvm::BasicBlock* block) {
        if (reached.insert(block).second) pending.push_back(forward ? &block->front() : &block->back());
      };
      if (const llvm::Instruction* next = forward ? current.getNextNode() : current.getPrevNode()) {
        pending.push_back(next);
      } else if (forward) {
        llvm::for_each(llvm::successors(current.getParent()), enter);
      } else {
        llvm::for_each(llvm::predecessors(current.getParent()), enter);
      }
    }
    return false;
  }

  [[nodiscard]] bool BoundsLife(const llvm::Instruction& instruction) const {
    const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
    if (call == nullptr) return false;
    const llvm::Value* bounded = call->isLifetimeStartOrEnd() ? call->getArgOperand(call->arg_size() - 1)
                                                              : llvm::getFreedOperand(call, &library_);
    return call == object_ || (bounded != nullptr && llvm::getUnderlyingObject(bounded) == object_);
  }

  const llvm::CallInst& fill_;
  llvm::AAResults& aliases_;
  const llvm::TargetLibraryInfo& library_;
  const llvm::MemoryLocation bytes_;
  const llvm::Value* const object_;
};

}  // namespace

void MarkFillsOfResult(llvm::Function& function) {
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    auto* fill = llvm::dyn_cast<llvm::MemSetInst>(&instruction);
    const auto* object =
        fill != nullptr ? llvm::dyn_cast<llvm::Argument>(llvm::getUnderlyingObject(fill->getDest())) : nullptr;
    if (object != nullptr && object->hasStructRetAttr())
      fill->setMetadata(kFillsResult, llvm::MDNode::get(function.getContext(), {}));
  }
}

llvm::PreservedAnalyses KeepWipes::run(llvm::Function& function, llvm::FunctionAnalysisManager& analyses) {
  bool changed = false;
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    auto* fill = llvm::dyn_cast<llvm::CallInst>(&instruction);
    if (fill == nullptr || !IsFill(*fill) || fill->isMustTailCall()) continue;
    const llvm::TargetLibraryInfo& library = analyses.getResult<llvm::TargetLibraryAnalysis>(function);
    const std::optional<llvm::MemoryLocation> bytes = llvm::MemoryLocation::getForDest(fill, library);
    if (!bytes || !WipeTest(*fill, *bytes, analyses.getResult<llvm::AAManager>(function), library).IsWipe()) continue;
    AddBarrierBefore(*fill->getNextNode(), const_cast<llvm::Value*>(bytes->Ptr));
    changed = true;
  }
  return changed ? llvm::PreservedAnalyses::none() : llvm::PreservedAnalyses::all();
}

}  // namespace hotforge::cpu::detail
