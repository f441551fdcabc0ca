#include "ragged_sums.hpp"

#include <llvm/Analysis/Loads.h>
#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/LoopUtils.h>
#include <llvm/Transforms/Vectorize/LoopVectorize.h>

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

/// Returns the width of the vectors for a ragged sum, and 0 for any other loop.
unsigned LanesFor(llvm::Loop& loop, llvm::ScalarEvolution& evolution, const llvm::TargetTransformInfo& target) {
  const unsigned steps = evolution.getSmallConstantTripCount(&loop);
  // With only a counter as its phi, the loop has no sum whose order a forced vectorizer could change.
  if (steps < kFewestSteps || loop.getParentLoop() == nullptr || loop.getNumBlocks() != 1 ||
      !llvm::hasSingleElement(loop.getHeader()->phis()) || !FillsLanes(loop, evolution, 1)) {
    return 0;
  }
  const auto instructions = InstructionsOf(loop);
  auto stores = llvm::make_filter_range(instructions, llvm::IsaPred<llvm::StoreInst>);
  if (!llvm::hasSingleElement(stores)) return 0;
  auto* const store = llvm::cast<llvm::StoreInst>(*stores.begin());
  llvm::Type* const type = store->getValueOperand()->getType();
  llvm::Value* const address = store->getPointerOperand();
  const auto reads_sum = [address](const llvm::Instruction* instruction) {
    return llvm::isa<llvm::LoadInst>(instruction) && instruction->getOperand(0) == address;
  };
  if ((!type->isFloatTy() && !type->isDoubleTy()) || llvm::none_of(instructions, reads_sum)) return 0;

  const unsigned bits = type->getScalarSizeInBits();
  const unsigned lanes = std::min(std::bit_ceil(steps), kWidestVectorBits / bits);
  const bool has_mask_registers =
      target.isTypeLegal(llvm::FixedVectorType::get(llvm::Type::getInt1Ty(type->getContext()), lanes));
  if (!has_mask_registers || std::popcount(steps % lanes) < 2 || steps > kMostVectors * lanes) return 0;
  return IsPieceOfLocal(address, lanes * bits / 8, evolution) ? lanes : 0;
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
  if (!has_any) return false;
  llvm::LoopVectorizePass vectorizer({/*InterleaveOnlyWhenForced=*/true, /*VectorizeOnlyWhenForced=*/true});
  analyses.invalidate(function, vectorizer.run(function, analyses));
  return true;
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
