#include "idle_lanes.hpp"

#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>

#include <algorithm>
#include <bit>

#include "loops/lanes.hpp"

namespace hotforge::cpu::detail {
namespace {

constexpr unsigned kNarrowestRegisterBits = 128;

void Widen(llvm::Instruction& operation, unsigned lanes, unsigned all_lanes) {
  llvm::IRBuilder<> builder(&operation);
  llvm::SmallVector<int> repeated;
  for (unsigned lane = 0; lane < all_lanes; ++lane) repeated.push_back(static_cast<int>(lane % lanes));
  const auto filled = [&](unsigned operand) {
    llvm::Value* const wide = builder.CreateShuffleVector(operation.getOperand(operand), repeated);
    // Without the fence, the code generator sees that nothing uses those lanes, and leaves them out again.
    return builder.CreateArithmeticFence(wide, wide->getType());
  };
  llvm::Value* const first = filled(0);
  llvm::Value* const result = operation.isBinaryOp()
                                  ? builder.CreateFDivFMF(first, filled(1), &operation)
                                  : builder.CreateUnaryIntrinsic(llvm::Intrinsic::sqrt, first, &operation);
  operation.replaceAllUsesWith(builder.CreateShuffleVector(result, llvm::createSequentialMask(0, lanes, 0)));
  operation.eraseFromParent();
}

}  // namespace

void FillIdleLanes(llvm::Function& function, const llvm::TargetTransformInfo& target) {
  for (llvm::Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(function))) {
    auto* const type = llvm::dyn_cast<llvm::FixedVectorType>(instruction.getType());
    if (type == nullptr || !loops::DividesOrTakesRoot(&instruction) || target.isTypeLegal(type)) continue;
    const unsigned lanes = type->getNumElements();
    const unsigned all_lanes = std::max(std::bit_ceil(lanes), kNarrowestRegisterBits / type->getScalarSizeInBits());
    if (lanes > 1 && lanes != all_lanes && type->getScalarSizeInBits() <= 64) Widen(instruction, lanes, all_lanes);
  }
}

}  // namespace hotforge::cpu::detail
