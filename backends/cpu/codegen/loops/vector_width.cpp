#include "vector_width.hpp"

#include <llvm/IR/IntrinsicInst.h>

#include "lanes.hpp"

namespace hotforge::cpu::detail::loops {
namespace {

constexpr std::ptrdiff_t kFewestProducts = 64;  // They fill four of the widest registers.

bool IsFusibleProduct(const llvm::Instruction* instruction) {
  const auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(instruction);
  if (call != nullptr) return call->getIntrinsicID() == llvm::Intrinsic::fmuladd;
  return instruction->getOpcode() == llvm::Instruction::FMul && instruction->hasAllowContract();
}

}  // namespace

void WidenIfDense(llvm::Function& function, const llvm::LoopInfo& loops) {
  const bool is_dense = llvm::any_of(loops.getLoopsInPreorder(), [](const llvm::Loop* loop) {
    return loop->isInnermost() && llvm::count_if(InstructionsOf(*loop), IsFusibleProduct) >= kFewestProducts;
  });
  // The source's own -mprefer-vector-width comes first.
  if (is_dense && !function.hasFnAttribute("prefer-vector-width")) function.addFnAttr("prefer-vector-width", "512");
}

}  // namespace hotforge::cpu::detail::loops
