#include "masks.hpp"

#include <llvm/Analysis/Loads.h>
#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/LoopUtils.h>

#include <bit>

#include "lanes.hpp"

namespace hotforge::cpu::detail::loops {
namespace {

constexpr unsigned kWidestVectorBits = 512;
constexpr unsigned kFewestSteps = 5;
constexpr unsigned kMostVectors = 4;

/// Says whether a loop's vectors of `bytes` at `address` would each be one aligned piece of a local array.
bool IsPieceOfLocal(llvm::Value* address, unsigned bytes, llvm::ScalarEvolution& evolution) {
  auto* const array = llvm::dyn_cast<llvm::AllocaInst>(llvm::getUnderlyingObject(address));
  if (array == nullptr) return false;
  const auto size = array->getAllocationSize(array->getDataLayout());
  const auto* const offset = llvm::dyn_cast<llvm::SCEVAddRecExpr>(
      evolution.getMinusSCEV(evolution.getSCEV(address), evolution.getSCEV(array)));
  return size && size->isKnownMultipleOf(bytes) && offset != nullptr &&
         evolution.isKnownPositive(offset->getStepRecurrence(evolution)) &&
         evolution.getMinTrailingZeros(offset->getStart()) >= llvm::Log2_32(bytes);
}

bool UpdatesInPlace(const llvm::Loop& loop) {
  const auto is_read = [&loop](const llvm::User* user) {
    return llvm::isa<llvm::LoadInst>(user) && loop.contains(llvm::cast<llvm::LoadInst>(user));
  };
  return llvm::any_of(InstructionsOf(loop), [&](const llvm::Instruction* instruction) {
    const auto* const store = llvm::dyn_cast<llvm::StoreInst>(instruction);
    return store != nullptr && llvm::isa<llvm::Instruction>(store->getPointerOperand()) &&
           llvm::any_of(store->getPointerOperand()->users(), is_read);
  });
}

/// Says whether the last of `steps` would need several smaller vectors, where one with a mask would do.
bool EndsRagged(unsigned steps, unsigned lanes, const llvm::Loop& loop, const llvm::TargetTransformInfo& target) {
  return std::popcount(steps % lanes) > 1 && llvm::none_of(InstructionsOf(loop), DividesOrTakesRoot) &&
         target.isTypeLegal(llvm::FixedVectorType::get(llvm::Type::getInt1Ty(loop.getHeader()->getContext()), lanes));
}

/// Returns the width of the vectors for a ragged sum, and 0 for any other loop.
unsigned LanesFor(llvm::Loop& loop, llvm::ScalarEvolution& evolution, const llvm::TargetTransformInfo& target) {
  const unsigned steps = evolution.getSmallConstantTripCount(&loop);
  // With only a counter as its phi, the loop has no sum whose order a forced vectorizer could change.
  if (steps < kFewestSteps || loop.getParentLoop() == nullptr || loop.getNumBlocks() != 1 ||
      !llvm::hasSingleElement(loop.getHeader()->phis()) ||
      llvm::hasVectorizeTransformation(&loop) != llvm::TM_Unspecified || !FillsLanes(loop, evolution, 1)) {
    return 0;
  }
  const auto instructions = InstructionsOf(loop);
  auto stores = llvm::make_filter_range(instructions, llvm::IsaPred<llvm::StoreInst>);
  if (!llvm::hasSingleElement(stores) || !UpdatesInPlace(loop)) return 0;
  llvm::Type* const type = llvm::getLoadStoreType(*stores.begin());
  if (!type->isFloatTy() && !type->isDoubleTy()) return 0;

  const unsigned bits = type->getScalarSizeInBits();
  const unsigned lanes = std::min(std::bit_ceil(steps), kWidestVectorBits / bits);
  if (steps > kMostVectors * lanes || !EndsRagged(steps, lanes, loop, target)) return 0;
  return IsPieceOfLocal(llvm::getLoadStorePointerOperand(*stores.begin()), lanes * bits / 8, evolution) ? lanes : 0;
}

/// Says whether only loads and stores see an array, so that no other thread does.
bool IsPrivate(const llvm::Value& array) {
  return llvm::all_of(array.uses(), [](const llvm::Use& use) {
    const auto* const user = llvm::cast<llvm::Instruction>(use.getUser());
    if (llvm::isa<llvm::GetElementPtrInst>(user)) return IsPrivate(*user);
    if (llvm::isa<llvm::StoreInst>(user)) return use.getOperandNo() == llvm::StoreInst::getPointerOperandIndex();
    const auto* const call = llvm::dyn_cast<llvm::IntrinsicInst>(user);
    return llvm::isa<llvm::LoadInst>(user) || (call != nullptr && call->doesNotCapture(use.getOperandNo()));
  });
}

}  // namespace

bool IsRaggedSum(llvm::Loop& loop, llvm::ScalarEvolution& evolution, const llvm::TargetTransformInfo& target) {
  return LanesFor(loop, evolution, target) != 0;
}

void MaskRaggedEnd(llvm::Loop& loop, llvm::ScalarEvolution& evolution, const llvm::TargetTransformInfo& target) {
  constexpr unsigned kLanes = 16;
  constexpr unsigned kMostSteps = 256;
  const unsigned steps = evolution.getSmallConstantTripCount(&loop);
  if (!loop.isInnermost() || steps <= kLanes || steps > kMostSteps || !EndsRagged(steps, kLanes, loop, target)) return;
  // A load waits long for a masked store to the same place, unless much work lies between them.
  if (steps <= 6 * kLanes && UpdatesInPlace(loop)) return;
  if (llvm::hasVectorizeTransformation(&loop) == llvm::TM_Unspecified && FillsLanes(loop, evolution, 1)) {
    llvm::addStringMetadataToLoop(&loop, "llvm.loop.vectorize.predicate.enable", 1);
  }
}

bool MaskRaggedSums(llvm::Function& function, llvm::FunctionAnalysisManager& analyses) {
  bool has_any = false;
  for (llvm::Loop* loop : analyses.getResult<llvm::LoopAnalysis>(function).getLoopsInPreorder()) {
    const unsigned lanes = LanesFor(*loop, analyses.getResult<llvm::ScalarEvolutionAnalysis>(function),
                                    analyses.getResult<llvm::TargetIRAnalysis>(function));
    if (lanes == 0) continue;
    has_any = true;
    llvm::addStringMetadataToLoop(loop, "llvm.loop.vectorize.enable", 1);
    llvm::addStringMetadataToLoop(loop, "llvm.loop.vectorize.predicate.enable", 1);
    llvm::addStringMetadataToLoop(loop, "llvm.loop.vectorize.width", lanes);
    llvm::addStringMetadataToLoop(loop, "llvm.loop.interleave.count", 1);
  }
  return has_any;
}

void UnmaskLocalStores(llvm::Function& function) {
  for (llvm::Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(function))) {
    auto* const store = llvm::dyn_cast<llvm::IntrinsicInst>(&instruction);
    if (store == nullptr || store->getIntrinsicID() != llvm::Intrinsic::masked_store) continue;
    llvm::Value* const value = store->getArgOperand(0);
    llvm::Value* const address = store->getArgOperand(1);
    llvm::Value* const mask = store->getArgOperand(store->arg_size() - 1);
    const llvm::Value* const array = llvm::getUnderlyingObject(address);
    if (!llvm::isa<llvm::AllocaInst>(array) ||
        !llvm::isDereferenceablePointer(address, value->getType(), function.getDataLayout()) || !IsPrivate(*array)) {
      continue;
    }
    llvm::IRBuilder<> builder(store);
    llvm::Value* const before = builder.CreateAlignedLoad(value->getType(), address, llvm::Align());
    builder.CreateAlignedStore(builder.CreateSelect(mask, value, before), address, llvm::Align());
    store->eraseFromParent();
  }
}

}  // namespace hotforge::cpu::detail::loops
