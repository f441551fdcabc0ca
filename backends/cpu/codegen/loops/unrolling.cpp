#include "unrolling.hpp"

#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/LoopUtils.h>

#include "base/libm.hpp"
#include "lanes.hpp"
#include "masks.hpp"
#include "vector_width.hpp"
#include "versions.hpp"

namespace hotforge::cpu::detail::loops {
namespace {

constexpr const char* kHeld = "hotforge.held";
constexpr const char* kAwaitsCheck = "hotforge.awaits_check";
constexpr const char* kWasOuter = "hotforge.was_outer";

// The vectorizer loads elements that are this far apart with whole vectors. Beyond that it gathers them one by one.
constexpr std::uint64_t kWidestStride = 8;

// Shorter loops become better vector code by being unrolled, unless they fill whole registers.
constexpr unsigned kLongLoop = 16;
constexpr unsigned kLanes = 8;
constexpr unsigned kStepsOfASearch = 4;             // It is unrolled this far, and so stays a loop.
constexpr std::size_t kMostInAnUnrolledSum = 2000;  // It is in instructions.

enum class Unrolling : std::uint8_t { kUsual, kLater, kWhole };

void SetUnrolling(llvm::Loop& loop, Unrolling unrolling) {
  llvm::LLVMContext& context = loop.getHeader()->getContext();
  const auto option = [&](llvm::StringRef name) {
    return llvm::MDNode::get(context, llvm::MDString::get(context, name));
  };
  llvm::SmallVector<llvm::MDNode*, 2> options;
  if (unrolling == Unrolling::kLater) options = {option(kHeld), option("llvm.loop.unroll.disable")};
  if (unrolling == Unrolling::kWhole) options = {option(kHeld), option("llvm.loop.unroll.full")};
  loop.setLoopID(
      llvm::makePostTransformationMetadata(context, loop.getLoopID(), {kHeld, "llvm.loop.unroll."}, options));
}

bool IsHeld(const llvm::Loop& loop) { return llvm::getBooleanLoopAttribute(&loop, kHeld); }

/// A loop that calls a function, or that uses a local array, is left to LLVM. Unrolling makes constants of the first
/// one's arguments, and registers of the second one's array.
bool WritesArrays(const llvm::Loop& loop) {
  const auto is_local = [](const llvm::Value* operand) {
    return operand->getType()->isPointerTy() && llvm::isa<llvm::AllocaInst>(llvm::getUnderlyingObject(operand));
  };
  bool writes = false;
  for (const llvm::Instruction* instruction : InstructionsOf(loop)) {
    if (TouchesNoArray(*instruction)) continue;
    if (!llvm::isa<llvm::LoadInst, llvm::StoreInst, llvm::MemIntrinsic>(instruction) ||
        llvm::any_of(instruction->operand_values(), is_local))
      return false;
    writes |= instruction->mayWriteToMemory();
  }
  return writes;
}

/// Says whether a loop only adds up arrays, in an order that may change.
bool IsLongSum(llvm::Loop& loop, llvm::ScalarEvolution& evolution) {
  return loop.isInnermost() && evolution.getSmallConstantTripCount(&loop) >= kLongLoop &&
         llvm::none_of(InstructionsOf(loop), llvm::IsaPred<llvm::StoreInst>) && FillsLanes(loop, evolution, 1);
}

/// Says whether the loop around this one will vectorize once this one is unrolled, as a convolution's does.
bool BlocksOuterLoop(llvm::Loop& loop, llvm::ScalarEvolution& evolution) {
  llvm::Loop* outer = loop.getParentLoop();
  return loop.isInnermost() && outer != nullptr && outer->getSubLoops().size() == 1 &&
         evolution.getSmallConstantTripCount(&loop) * InstructionsOf(loop).size() <= kMostInAnUnrolledSum &&
         FillsLanes(*outer, evolution, 1);
}

/// Says whether a step loads from a place that a choice in the step before has picked, as a search for the best element
/// does. The code generator makes a branch of such a choice, which is far quicker, but only inside a loop.
bool ChasesItsChoice(const llvm::Loop& loop, llvm::ScalarEvolution& evolution) {
  if (!loop.isInnermost() || loop.getLoopLatch() == nullptr || evolution.getSmallConstantTripCount(&loop) < kLanes)
    return false;
  const auto is_last_choice = [&loop](const llvm::SCEV* part) {
    const auto* unknown = llvm::dyn_cast<llvm::SCEVUnknown>(part);
    const auto* phi = unknown != nullptr ? llvm::dyn_cast<llvm::PHINode>(unknown->getValue()) : nullptr;
    return phi != nullptr && phi->getParent() == loop.getHeader() &&
           llvm::isa<llvm::SelectInst>(phi->getIncomingValueForBlock(loop.getLoopLatch()));
  };
  return llvm::any_of(InstructionsOf(loop), [&](llvm::Instruction* instruction) {
    auto* const load = llvm::dyn_cast<llvm::LoadInst>(instruction);
    return load != nullptr &&
           !llvm::isa<llvm::AllocaInst, llvm::Constant>(llvm::getUnderlyingObject(load->getPointerOperand())) &&
           llvm::SCEVExprContains(evolution.getSCEV(load->getPointerOperand()), is_last_choice);
  });
}

Unrolling Choose(llvm::Loop& loop, llvm::ScalarEvolution& evolution, Stage stage) {
  const unsigned trips = evolution.getSmallConstantTripCount(&loop);
  if (IsFallback(loop) || ChasesItsChoice(loop, evolution)) return Unrolling::kLater;
  if (trips == 0) return Unrolling::kUsual;
  const bool is_for_vectorizer = WritesArrays(loop) || IsLongSum(loop, evolution);
  if (stage == Stage::kBeforeChecks || !loop.isInnermost()) {
    return is_for_vectorizer || (trips >= kLongLoop && BlocksOuterLoop(loop, evolution)) ? Unrolling::kLater
                                                                                         : Unrolling::kUsual;
  }
  if (FillsLanes(loop, evolution, kWidestStride)) {
    return is_for_vectorizer && (trips >= kLongLoop || trips == kLanes) ? Unrolling::kLater : Unrolling::kUsual;
  }
  return BlocksOuterLoop(loop, evolution) ? Unrolling::kWhole : Unrolling::kUsual;
}

}  // namespace

llvm::PreservedAnalyses ChooseUnrolling::run(llvm::Loop& loop, llvm::LoopAnalysisManager& /*manager*/,
                                             llvm::LoopStandardAnalysisResults& analyses,
                                             llvm::LPMUpdater& /*updater*/) const {
  if (loop.getParentLoop() != nullptr) llvm::addStringMetadataToLoop(loop.getParentLoop(), kWasOuter, 1);
  // The source's own pragma comes first, and at -O1 Clang gives every loop one.
  if (IsHeld(loop) || llvm::hasUnrollTransformation(&loop) == llvm::TM_Unspecified) {
    const bool awaits_mask = *stage_ == Stage::kBeforeChecks && IsRaggedSum(loop, analyses.SE, analyses.TTI);
    SetUnrolling(loop, awaits_mask ? Unrolling::kLater : Choose(loop, analyses.SE, *stage_));
  } else if (analyses.SE.getSmallConstantTripCount(&loop) != 0 && WritesArrays(loop)) {
    llvm::addStringMetadataToLoop(&loop, kAwaitsCheck, 1);
  }
  return llvm::PreservedAnalyses::all();
}

bool HasWaitingLoop(const llvm::Function& function) {
  return llvm::any_of(function, [](const llvm::BasicBlock& block) {
    llvm::MDNode* id = block.getTerminator()->getMetadata(llvm::LLVMContext::MD_loop);
    return llvm::findOptionMDForLoopID(id, kHeld) != nullptr ||
           llvm::findOptionMDForLoopID(id, kAwaitsCheck) != nullptr;
  });
}

llvm::PreservedAnalyses ReleaseLoops::run(llvm::Function& function, llvm::FunctionAnalysisManager& analyses) {
  for (llvm::Loop* loop : analyses.getResult<llvm::LoopAnalysis>(function).getLoopsInPreorder()) {
    if (IsHeld(*loop)) {
      SetUnrolling(*loop, Unrolling::kUsual);
      if (!IsFallback(*loop) && ChasesItsChoice(*loop, analyses.getResult<llvm::ScalarEvolutionAnalysis>(function)))
        llvm::addStringMetadataToLoop(loop, "llvm.loop.unroll.count", kStepsOfASearch);
    }
    if (loop->isInnermost() && llvm::getBooleanLoopAttribute(loop, kWasOuter) &&
        llvm::hasVectorizeTransformation(loop) == llvm::TM_Unspecified &&
        HasWideStride(*loop, analyses.getResult<llvm::ScalarEvolutionAnalysis>(function), kWidestStride)) {
      llvm::addStringMetadataToLoop(loop, "llvm.loop.isvectorized", 1);
    }
    if (!IsFallback(*loop)) {
      MaskRaggedEnd(*loop, analyses.getResult<llvm::ScalarEvolutionAnalysis>(function),
                    analyses.getResult<llvm::TargetIRAnalysis>(function));
    }
  }
  WidenIfDense(function, analyses.getResult<llvm::LoopAnalysis>(function),
               analyses.getResult<llvm::ScalarEvolutionAnalysis>(function));
  return llvm::PreservedAnalyses::all();
}

}  // namespace hotforge::cpu::detail::loops
